// Subgraphs, resource variables and tables.
#include "import/common/control_flow.h"

#include "import/lowering/tables.h"
#include "import/tflite/builtins.h"
#include "import/tflite/importer.h"
#include "ir/axes.h"

namespace tensorferry::tflite {
namespace {

Operands call(const Operation& op, int64_t subgraph, const Operands& arguments) {
  return op.importer().call(subgraph, arguments, op.path());
}

/// A condition has one element, but may have any rank.
Operand as_scalar(Builder& b, const Operand& condition) {
  return condition.failed() ? condition : b.reshape(condition.tensor(), {});
}

Operands call_chosen(Builder& b, const Operation& op, const Ints& subgraphs) {
  const Operand number = as_scalar(b, op.operand(0));
  const Operands arguments = part(op.operands(), 1, op.input_count());
  std::vector<Block> branches;
  for (const int64_t subgraph : subgraphs) {
    branches.emplace_back([&, subgraph] { return call(op, subgraph, arguments); });
  }
  return choose_among(op.import(), number, branches);
}

Operands if_else(Builder& b, const Operation& op) {
  return call_chosen(b, op,
                     {op.options().integer(IfSlot::kElse), op.options().integer(IfSlot::kThen)});
}

Operands switch_case(Builder& b, const Operation& op) {
  return call_chosen(b, op, op.options().integers(CaseSlot::kBranches));
}

Operands while_loop(Builder& b, const Operation& op) {
  const int64_t condition = op.options().integer(WhileSlot::kCondition);
  const int64_t body = op.options().integer(WhileSlot::kBody);
  const auto goes_on = [&](const Operands& variables) {
    const Operands results = call(op, condition, variables);
    require(results.size() == 1, "a loop's condition has {} results", results.size());
    return as_scalar(b, results.front());
  };
  return repeat(op.import(), op.operands(), goes_on,
                [&](const Operands& variables) { return call(op, body, variables); });
}

/// Whatever its name, attributes and version, its subgraph says what it computes.
Operands composite(Builder& /*b*/, const Operation& op) {
  return call(op, op.options().integer(CompositeSlot::kSubgraph), op.operands());
}

/// Its subgraph runs before the import, with the model's other initializers.
Operands call_once(Builder& /*b*/, const Operation& /*op*/) { return {}; }

Operand var_handle(Builder& /*b*/, const Operation& op) {
  return {Operand::Kind::kResource, {}, op.importer().flows().resource_of(op.stored())};
}

Operand read_variable(Builder& /*b*/, const Operation& op) {
  return op.import().read(op.operand(0));
}

Operands assign_variable(Builder& /*b*/, const Operation& op) {
  op.import().write(op.operand(0), op.operand(1));
  return {};
}

Operand hashtable(Builder& /*b*/, const Operation& op) {
  const auto dtype = [&](int slot) {
    return element_type_coded(op.options().choice(slot)).dtype();
  };
  return lowering::declare_table(
      op.import(), std::to_string(op.options().integer(HashtableSlot::kId)),
      {.keys = dtype(HashtableSlot::kKeyType), .value = {dtype(HashtableSlot::kValueType)}});
}

lowering::Table table_of(const Operation& op) { return {op.import(), op.operand(0)}; }

Operands hashtable_import(Builder& /*b*/, const Operation& op) {
  table_of(op).fill(op.constant(1), op.input(2));
  return {};
}

Value hashtable_find(Builder& /*b*/, const Operation& op) {
  return table_of(op).find(op.input(1), op.input(2));
}

Value hashtable_size(Builder& b, const Operation& op) {
  return b.flatten(b.scalar(DType::kI64, table_of(op).keys().size()));
}

}  // namespace

void register_control_flow_ops(Builtins& ops) {
  const auto calls = [](std::string_view limits = {}) {
    return BuiltinTraits{.sees = Sees::kEither, .calls = true, .limits = limits};
  };
  constexpr std::string_view kOneRank = "a result has the same rank in every branch";
  ops.add("IF", if_else, calls(kOneRank));
  ops.add("STABLEHLO_CASE", switch_case, calls(kOneRank));
  ops.add("WHILE", while_loop, calls("a loop variable keeps its rank"));
  ops.add("STABLEHLO_COMPOSITE", composite,
          {.sees = Sees::kEither,
           .calls = true,
           .harmless = {CompositeSlot::kName, CompositeSlot::kAttributes,
                        CompositeSlot::kAttributesFormat, CompositeSlot::kVersion}});
  ops.add("CALL_ONCE", call_once, {.calls = true, .harmless = {CallOnceSlot::kSubgraph}});

  ops.add("VAR_HANDLE", var_handle,
          {.harmless = {VarHandleSlot::kContainer, VarHandleSlot::kSharedName}});
  ops.add("READ_VARIABLE", read_variable, {.sees = Sees::kEither});
  ops.add("ASSIGN_VARIABLE", assign_variable, {.sees = Sees::kEither, .writes = true});
  ops.add("HASHTABLE", hashtable);
  ops.add("HASHTABLE_IMPORT", hashtable_import, {.writes = true, .limits = "constant keys"});
  ops.add("HASHTABLE_FIND", hashtable_find);
  ops.add("HASHTABLE_SIZE", hashtable_size);
}

}  // namespace tensorferry::tflite

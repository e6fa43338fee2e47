// Calls, branches, loops and tokens.
#include "import/common/control_flow.h"

#include "import/stablehlo/numbers.h"
#include "import/stablehlo/registry.h"
#include "ir/axes.h"

namespace tensorferry::stablehlo {
namespace {

Operands call(Builder& /*b*/, const Operation& op) {
  return op.call_function(op.text("callee"), op.operands());
}

/// Whatever its name, attributes and version, its decomposition says what it computes.
Operands composite(Builder& /*b*/, const Operation& op) {
  const mlir::Attribute* settings = op.find("composite_attributes");
  if (const auto* entries = settings != nullptr ? settings->as<mlir::Attributes>() : nullptr) {
    for (const auto& entry : *entries) std::ignore = op.find(entry.first);
  }
  return op.call_function(op.text("decomposition"), op.operands());
}

Operand scalar_choice(Builder& b, const Operand& choice, bool (*is_of_kind)(DType)) {
  if (choice.failed()) return choice;
  require(is_of_kind(choice.tensor().dtype()), "it cannot choose by a value of type {}",
          name_of(choice.tensor().dtype()));
  return b.reshape(choice.tensor(), {});
}

bool is_boolean(DType dtype) { return dtype == DType::kBool; }

Operands call_chosen(const Operation& op, const Operand& number, const Ints& regions) {
  std::vector<Block> branches;
  for (const int64_t region : regions) {
    branches.emplace_back([&op, region] { return op.call_region(region, {}); });
  }
  return choose_among(op.import(), number, branches);
}

Operands if_else(Builder& b, const Operation& op) {
  return call_chosen(op, scalar_choice(b, op.operand(0), is_boolean), {1, 0});
}

Operands switch_case(Builder& b, const Operation& op) {
  return call_chosen(op, scalar_choice(b, op.operand(0), is_index),
                     axis_range(0, op.region_count()));
}

Operands while_loop(Builder& b, const Operation& op) {
  const auto goes_on = [&](const Operands& variables) {
    const Operands results = op.call_region(0, variables);
    require(results.size() == 1, "a loop's condition has {} results", results.size());
    return scalar_choice(b, results.front(), is_boolean);
  };
  return repeat(op.import(), op.operands(), goes_on,
                [&](const Operands& variables) { return op.call_region(1, variables); });
}

Operands map(Builder& b, const Operation& op) {
  const Dims& shape = op.operand(0).any_part().shape();
  Operands results = op.map_region(0, op.operands());
  for (Operand& result : results) {
    for (Value& part : result.parts) part = b.broadcast_to(part, shape);
  }
  return results;
}

Value new_token(Builder& b, const Operation& /*op*/) { return token(b); }

}  // namespace

void register_control_flow_ops(Registry& ops) {
  const OpTraits calls{.forwards_failures = true};
  ops.add("func.call", call, calls);
  ops.add("stablehlo.case", switch_case, calls);
  ops.add("stablehlo.composite", composite, calls);
  ops.add("stablehlo.if", if_else, calls);
  ops.add("stablehlo.while", while_loop, calls);
  ops.add("stablehlo.map", map, {.harmless = {"dimensions"}, .limits = "elementwise ops inside"});
  ops.add("stablehlo.after_all", new_token);
  ops.add("stablehlo.create_token", new_token);
}

}  // namespace tensorferry::stablehlo

// Branches and loops, and the ops that only tell the emitter about sizes. A subgraph sees nothing
// of those around it, so what it reads of them is passed in.
#include "export/tflite/rules.h"
#include "ir/axes.h"

namespace tensorferry::tflite {
namespace {

Ids emit_assume(Emitter& e, const Node& node) { return e.ids(node.inputs); }

/// As int32. A number that does not fit makes the run fail.
Id checked_sizes(Emitter& e, Value integers) {
  const Id narrow = e.indices(integers);
  const Value source = integers.is(Op::kCast) ? integers.input(0) : integers;
  if (integers.is(Op::kDims) || holds_all(DType::kI32, source.dtype())) return narrow;
  const Id differs = e.op(Builtin::kNotEqual, {e.cast(narrow, DType::kI64), e.id(integers)},
                          {DType::kBool, integers.shape()});
  const Id zero = e.fail_unless_zero(e.cast(differs, DType::kI32));
  return e.op(Builtin::kAdd, {narrow, zero}, e.type(narrow));
}

Ids emit_bind(Emitter& e, const Node& node) {
  const Value x = node.input(0);
  e.bind(node.as<BindAttrs>().symbols, e.reshape(checked_sizes(e, x), {x.size()}));
  return {e.id(x)};
}

Ids emit_if(Emitter& e, const Node& node) {
  Subgraph then = e.subgraph(node.regions[0]);
  Subgraph otherwise = e.subgraph(node.regions[1]);
  Ids captured;
  std::ranges::set_union(e.captures(then), e.captures(otherwise), std::back_inserter(captured));
  then.inputs = otherwise.inputs = captured;
  return e.op_with_results(Builtin::kIf, chain(e.ids(node.inputs), captured), node.types,
                           {{IfSlot::kThen, e.add_subgraph(std::move(then))},
                            {IfSlot::kElse, e.add_subgraph(std::move(otherwise))}});
}

/// WHILE learns from one turn whether shapes change, but takes a first size that goes from 0 to 1
/// for a scalar that becomes a vector, and then fails. If a first size can change, this gives the
/// body a variable that plainly shrinks, and returns its start.
Ids announce_changing_sizes(Emitter& e, const Region& turn, Subgraph& body) {
  for (size_t i = 0; i < turn.params.size(); ++i) {
    const Value before = turn.params[i];
    if (before.rank() == 0 || before.dim(0) == turn.results[i + 1].dim(0)) continue;
    const Type open{DType::kI32, {before.dim(0)}};
    const Id whole = body.inputs.emplace_back(e.new_tensor(open));
    const Id first = body.outputs.emplace_back(e.new_tensor(open));
    body.operators.push_back({Builtin::kSlice, {whole, e.vector({0}), e.vector({1})}, {first}});
    return {e.vector({0, 0})};
  }
  return {};
}

/// The loop's variables are the condition, the state, and what the body reads from outside.
Ids emit_while(Emitter& e, const Node& node) {
  const Type flag{DType::kBool, {}};
  Subgraph body = e.subgraph(node.regions[0]);
  const Ids captured = e.captures(body);
  const Ids marker = announce_changing_sizes(e, node.regions[0], body);
  const Id goes_on = e.new_tensor(flag);
  body.inputs = chain({goes_on}, body.inputs, captured);
  body.outputs = chain(body.outputs, captured);
  Subgraph condition{body.name + "/condition", body.inputs, {e.new_tensor(flag)}};
  condition.operators.push_back({Builtin::kLogicalOr, {goes_on, goes_on}, condition.outputs});

  Types types = chain({flag}, node.types);
  for (size_t i = types.size(); i < body.inputs.size(); ++i)
    types.push_back(e.type(body.inputs[i]));
  const Ids results =
      e.op_with_results(Builtin::kWhile, chain(e.ids(node.inputs), marker, captured), types,
                        {{WhileSlot::kCondition, e.add_subgraph(std::move(condition))},
                         {WhileSlot::kBody, e.add_subgraph(std::move(body))}});
  return part(results, 1, std::ssize(node.inputs));
}

Ids emit_random(Emitter& e, const Node& node) {
  const Builtin builtin =
      node.as<RandomAttrs>().normal ? Builtin::kRandomStandardNormal : Builtin::kRandomUniform;
  const Dims flat{product(node.type().shape)};
  return {e.reshape(e.op(builtin, {e.vector(flat)}, {DType::kF32, flat}), node.type().shape)};
}

}  // namespace

void add_control_flow_rules(Rules& rules) {
  rules[Op::kConstant] = {};
  rules[Op::kDims] = {};
  rules[Op::kAssume] = {.emit = emit_assume};
  rules[Op::kBind] = {.emit = emit_bind};
  rules[Op::kIf] = {.emit = emit_if};
  rules[Op::kWhile] = {.emit = emit_while};
  rules[Op::kRandom] = {.dtypes = kFloat, .emit = emit_random};
}

}  // namespace tensorferry::tflite

#include "export/onnx/rules.h"

namespace tensorferry::onnx {
namespace {

Names emit_reduce(Emitter& e, const Node& node) {
  const std::string_view kernel = find_rule(node.op)->kernel;
  const Value x = node.input(0);
  const Ints& axes = node.attrs.ints("axes");
  if (node.op == Op::kReduceSum || e.opset() >= 18) {
    return {e.node(kernel, {e.name(x), e.vector(to_dims(axes))})};
  }
  return {e.node(kernel, {e.name(x)}, {{"axes", axes}})};
}

Names emit_arg_extreme(Emitter& e, const Node& node) {
  return {e.node(find_rule(node.op)->kernel, e.names(node.inputs),
                 {{"axis", node.attrs.ints("axes").front()}})};
}

Names emit_cumsum(Emitter& e, const Node& node) {
  return {e.node("CumSum", {e.name(node.input(0)), e.scalar(node.attrs.integer("axis"))},
                 {{"exclusive", int64_t{node.attrs.flag("exclusive")}},
                  {"reverse", int64_t{node.attrs.flag("reverse")}}})};
}

Names emit_top_k(Emitter& e, const Node& node) {
  return e.node_with_outputs(2, "TopK", {e.name(node.input(0)), e.vector(node.attrs.dims("k"))},
                             {{"largest", int64_t{node.attrs.flag("largest")}}});
}

Names emit_softmax(Emitter& e, const Node& node) {
  return {e.node(node.op == Op::kSoftmax ? "Softmax" : "LogSoftmax", e.names(node.inputs),
                 {{"axis", node.attrs.integer("axis")}})};
}

}  // namespace

void add_reduction_rules(Rules& rules) {
  rules[Op::kReduceSum] = {"ReduceSum", emit_reduce};
  rules[Op::kReduceMean] = {"ReduceMean", emit_reduce};
  rules[Op::kReduceProd] = {"ReduceProd", emit_reduce};
  rules[Op::kReduceMin] = {"ReduceMin", emit_reduce};
  rules[Op::kReduceMax] = {"ReduceMax", emit_reduce};
  rules[Op::kArgMin] = {"ArgMin", emit_arg_extreme};
  rules[Op::kArgMax] = {"ArgMax", emit_arg_extreme};
  rules[Op::kCumSum] = {"CumSum", emit_cumsum};
  rules[Op::kTopK] = {"TopK", emit_top_k};
  rules[Op::kSoftmax] = {"Softmax", emit_softmax};
  rules[Op::kLogSoftmax] = {"LogSoftmax", emit_softmax};
  rules[Op::kMatMul] = {"MatMul"};
}

}  // namespace tensorferry::onnx

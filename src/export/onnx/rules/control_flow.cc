// Branches and loops, and the ops that only tell the emitter about sizes.
#include "export/onnx/rules.h"
#include "ir/axes.h"

namespace tensorferry::onnx {
namespace {

Names emit_assume(Emitter& e, const Node& node) { return e.names(node.inputs); }

Names emit_bind(Emitter& e, const Node& node) {
  const Name x = e.name(node.input(0));
  e.bind(node.attrs.dims("symbols"),
         node.input(0).rank() == 1 ? x : e.node("Reshape", {x, e.vector({-1})}));
  return {x};
}

Names emit_if(Emitter& e, const Node& node) {
  const Names condition = e.names(node.inputs);
  return e.node_with_outputs(
      node.types.size(), "If", condition,
      {{"then_branch", e.subgraph(node.regions[0])}, {"else_branch", e.subgraph(node.regions[1])}});
}

Names emit_while(Emitter& e, const Node& node) {
  const Names inputs = chain({""}, e.names(node.inputs));
  return e.node_with_outputs(node.types.size(), "Loop", inputs,
                             {{"body", e.subgraph(node.regions[0], {DType::kI64, DType::kBool})}});
}

}  // namespace

void add_control_flow_rules(Rules& rules) {
  rules[Op::kConstant] = {};
  rules[Op::kDims] = {};
  rules[Op::kAssume] = {.emit = emit_assume};
  rules[Op::kBind] = {.emit = emit_bind};
  rules[Op::kIf] = {.emit = emit_if};
  rules[Op::kWhile] = {.emit = emit_while};
}

}  // namespace tensorferry::onnx

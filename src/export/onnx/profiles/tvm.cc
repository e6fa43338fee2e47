// TVM 0.27, through the ONNX front end of Relax. It has no loops, and computes most of both sides
// of a branch.
#include "export/common/branches.h"
#include "export/onnx/profile.h"
#include "export/onnx/profiles/tvm/emitter.h"
#include "export/onnx/profiles/tvm/rules.h"
#include "support/errors.h"

namespace tensorferry::onnx {
namespace tvm {
namespace {

constexpr Kernel kKernels[] = {
#include "export/onnx/profiles/tvm_kernels.inc"
};

/// In half precision, TVM rounds after every step of a sum or a formula.
bool is_precise(const Node& node, DType dtype) {
  return (dtype != DType::kF16 && dtype != DType::kBF16) || node.op == Op::kCast ||
         node.op == Op::kDequantize ||
         node.is(Trait::kMovesData | Trait::kLiteral | Trait::kHasRegions);
}

Values adapt_operands(Builder& b, const Node& node) {
  for (const auto adapt : {without_empty_tensors, with_equal_sizes, without_faulty_scalars}) {
    if (Values adapted = adapt(b, node); !adapted.empty()) return adapted;
  }
  return {};
}

void add_restrictions(Restrictions& restrictions) {
  restrictions[Op::kIf].adapt = select_branches;
  restrictions[Op::kWhile].adapt = unroll_to_bound;
}

void change_rules(Rules& rules) {
  change_elementwise_rules(rules);
  change_movement_rules(rules);
  change_reduction_rules(rules);
  change_window_rules(rules);
  rules[Op::kIf].supports = nullptr;  // No If is written, so the opset does not matter.
}

/// One that no node reads has come this far.
void refuse_string_inputs(const Graph& graph) {
  ObstacleList obstacles;
  for (size_t i = 0; i < graph.inputs.size(); ++i) {
    if (graph.main.params[i].dtype() != DType::kString) continue;
    obstacles.add(
        "(input)", graph.inputs[i].name,
        Refusal("TVM has no input for string", "cut it away with --inputs and --outputs"));
  }
  obstacles.throw_if_any();
}

std::unique_ptr<Emitter> make_emitter(const Graph& graph, int opset, const Rules& rules) {
  refuse_string_inputs(graph);
  return std::make_unique<SymbolicEmitter>(graph, opset, kTvm, rules);
}

}  // namespace
}  // namespace tvm

constexpr Profile kTvm{.common = {.name = "tvm",
                                  .title = "TVM",
                                  .every_op = {.dtypes = ~dtypes(DType::kString),
                                               .supports = tvm::is_precise,
                                               .adapt = tvm::adapt_operands},
                                  .add_restrictions = tvm::add_restrictions,
                                  .has_loops = false,
                                  .has_defaults = false},
                       .kernels = tvm::kKernels,
                       .change_rules = tvm::change_rules,
                       .make_emitter = tvm::make_emitter};

}  // namespace tensorferry::onnx

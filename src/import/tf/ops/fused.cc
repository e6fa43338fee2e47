// Ops that TensorFlow's graph optimizer and the TensorFlow.js converter make of several.
#include <array>

#include "import/tf/registry.h"
#include "ir/axes.h"

namespace tensorferry::tf {
namespace {

/// A step that may follow the first op, and how many of the node's further operands it takes.
struct FusedStep {
  std::string_view name;
  int64_t operands = 0;
};

constexpr auto kFusedSteps = std::to_array<FusedStep>({{"BiasAdd", 1},
                                                       {"Add", 1},
                                                       {"Prelu", 1},
                                                       {"Relu"},
                                                       {"Relu6"},
                                                       {"Elu"},
                                                       {"LeakyRelu"},
                                                       {"Sigmoid"},
                                                       {"Tanh"}});

/// Another op with the node's attributes.
Value apply_as(Builder& b, const SourceNode& node, std::string_view op, const Values& inputs) {
  NodeDef def = node.def();
  def.op = op;
  def.attrs["alpha"] = node.list("leakyrelu_alpha");
  const SourceNode step(node, def, {inputs.begin(), inputs.end()});
  return registry().find(op)->translate(b, step).front().tensor();
}

Value fused(Builder& b, const SourceNode& node, std::string_view first_op) {
  int64_t taken = 2;
  Value y = apply_as(b, node, first_op, node.inputs(0, taken));
  for (const std::string& name : node.list("fused_ops").strings) {
    if (name == "NoOp") continue;
    const auto step = std::ranges::find(kFusedSteps, name, &FusedStep::name);
    require(step != kFusedSteps.end(), "the fused op {} is not supported", name);
    y = apply_as(b, node, name, chain({y}, node.inputs(taken, taken + step->operands)));
    taken += step->operands;
  }
  require(taken == node.input_count(), "it has {} operands, but its fused ops take {}",
          node.input_count(), taken);
  return y;
}

Value prelu(Builder& b, const SourceNode& node) {
  return b.make(Op::kLeakyRelu, node.inputs(0, 2), LeakyReluAttrs{});
}

}  // namespace

void register_fused_ops(Registry& ops) {
  for (const auto& [op, first_op] : {std::pair{"_FusedConv2D", "Conv2D"},
                                     {"_FusedMatMul", "MatMul"},
                                     {"_FusedDepthwiseConv2dNative", "DepthwiseConv2dNative"},
                                     {"FusedDepthwiseConv2dNative", "DepthwiseConv2dNative"}}) {
    ops.add(
        op,
        [first = first_op](Builder& b, const SourceNode& node) { return fused(b, node, first); },
        {.limits = "a bias, a sum, and ReLU, ReLU6, leaky ReLU, PReLU, ELU, sigmoid or tanh"});
  }
  ops.add("Prelu", prelu);
}

}  // namespace tensorferry::tf

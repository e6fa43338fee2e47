// The layers that ONNX Runtime's optimizers fuse, but for attention.
#include "import/lowering/arithmetic.h"
#include "import/onnx/products.h"
#include "import/onnx/registry.h"
#include "import/onnx/windows.h"
#include "ir/axes.h"

namespace tensorferry::onnx {
namespace {

/// `x` plus an operand that may be left out.
Value plus_input(Value x, const SourceNode& node, int64_t position) {
  return node.has_input(position) ? x + node.input(position) : x;
}

auto biased_gelu(bool tanh) {
  return [tanh](Builder& b, const SourceNode& node) {
    const Value x = plus_input(node.input(0), node, 1);
    return b.cast(b.make(Op::kGelu, {lowering::widened(b, x)}, GeluAttrs{tanh}), x.dtype());
  };
}

Value quick_gelu(Builder& b, const SourceNode& node) {
  const Value x = lowering::widened(b, node.input(0));
  return b.cast(x * b.apply(Op::kSigmoid, x * node.real("alpha", 1.702)), node.input(0).dtype());
}

/// `op` is kLayerNorm or kRmsNorm. A null parameter is zeros.
Value normalize_rows(Builder& b, const SourceNode& node, Op op, Value x, const Values& parameters) {
  Values operands{lowering::widened(b, x)};
  const DType wide = operands.front().dtype();
  for (const Value each : parameters) {
    operands.push_back(each ? b.cast(each, wide) : b.full(wide, {x.dim(-1)}, 0));
  }
  return b.cast(b.make(op, operands, LayerNormAttrs{node.real("epsilon", 1e-12)}), x.dtype());
}

/// The operands are x, what is skipped, the parameters of the normalization, and a bias.
auto skip_normalization(Op op, int64_t parameter_count) {
  return [=](Builder& b, const SourceNode& node) {
    require(!node.wants_output(1) && !node.wants_output(2), "its moments are not supported");
    const Value sum = plus_input(node.input(0) + node.input(1), node, 2 + parameter_count);
    Values parameters;
    for (const int64_t position : axis_range(2, 2 + parameter_count)) {
      parameters.push_back(node.optional_input(position));
    }
    return Values{normalize_rows(b, node, op, sum, parameters), sum, sum, sum};
  };
}

Values embed_layer_normalization(Builder& b, const SourceNode& node) {
  const Value words = node.input(0);
  require(words.rank() == 2, "the ids are {}", to_string(words.type()));
  const Value positions = node.has_input(8) ? node.input(8) : b.iota(words.dim(1));
  Value sum = b.gather(node.input(2), words, 0) + b.gather(node.input(3), positions, 0);
  if (node.has_input(1)) sum = sum + b.gather(node.input(4), node.input(1), 0);
  const Value lengths =
      node.has_input(7)
          ? b.reduce(Op::kReduceSum, b.cast(b.equal(node.input(7), 1), DType::kI32), {1})
          : b.full(DType::kI32, {words.dim(0)}, 0);
  return {normalize_rows(b, node, Op::kLayerNorm, sum, node.inputs(5, 7)), lengths, sum};
}

Value fused_matmul(Builder& b, const SourceNode& node) {
  const auto arranged = [&](Value x, std::string_view batches, std::string_view matrices) {
    if (node.flag(batches)) x = b.move_axis(x, 0, -2);
    return node.flag(matrices) && x.rank() > 1 ? b.move_axis(x, -1, -2) : x;
  };
  const Value x = arranged(node.input(0), "transBatchA", "transA");
  const Value y = arranged(node.input(1), "transBatchB", "transB");
  return matrix_product(b, x, y) * node.real("alpha", 1);
}

Value activate(Builder& b, const SourceNode& node, Value x, const Reals& parameters) {
  const auto parameter = [&](size_t position) {
    require(position < parameters.size(), "its activation lacks a parameter");
    return parameters[position];
  };
  const std::string_view name = node.choice(
      "activation", {"", "Relu", "Tanh", "Sigmoid", "LeakyRelu", "HardSigmoid", "Clip"});
  if (name.empty()) return x;
  if (name == "Clip") return b.clamp(x, parameter(0), parameter(1));
  if (name == "LeakyRelu") return b.make(Op::kLeakyRelu, {x}, LeakyReluAttrs{parameter(0)});
  if (name == "HardSigmoid") {
    return b.make(Op::kHardSigmoid, {x}, HardSigmoidAttrs{parameter(0), parameter(1)});
  }
  return b.apply(name == "Relu" ? Op::kRelu : name == "Tanh" ? Op::kTanh : Op::kSigmoid, x);
}

Value fused_conv(Builder& b, const SourceNode& node) {
  const Value sums = convolve(b, node, node.input(0), node.input(1), node.optional_input(2));
  return activate(b, node, plus_input(sums, node, 3), node.reals("activation_params"));
}

Value fused_gemm(Builder& b, const SourceNode& node) {
  const Value sums = general_product(b, node, node.input(0), node.input(1), node.optional_input(2));
  Reals parameters;
  for (const std::string_view name : {"activation_alpha", "activation_beta"}) {
    if (node.has(name)) parameters.push_back(node.real(name));
  }
  return activate(b, node, sums, parameters);
}

}  // namespace

void register_fused_layers(Registry& ops) {
  ops.add("com.microsoft.Gelu", biased_gelu(false));
  ops.add("com.microsoft.BiasGelu", biased_gelu(false));
  ops.add("com.microsoft.FastGelu", biased_gelu(true));
  ops.add("com.microsoft.QuickGelu", quick_gelu);
  ops.add("com.microsoft.SkipLayerNormalization", skip_normalization(Op::kLayerNorm, 2));
  ops.add("com.microsoft.SkipSimplifiedLayerNormalization", skip_normalization(Op::kRmsNorm, 1));
  ops.add("com.microsoft.EmbedLayerNormalization", embed_layer_normalization,
          {.harmless = {"mask_index_type"}});
  ops.add("com.microsoft.FusedMatMul", fused_matmul);
  ops.add("com.microsoft.FusedConv", fused_conv);
  ops.add("com.microsoft.FusedGemm", fused_gemm);
}

}  // namespace tensorferry::onnx

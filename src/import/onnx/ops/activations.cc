#include "import/lowering/arithmetic.h"
#include "import/onnx/axes.h"
#include "import/onnx/registry.h"
#include "ir/axes.h"

namespace tensorferry::onnx {
namespace {

using Formula = Value (*)(Builder& b, const SourceNode& node, Value x);

/// The translator for a formula of several steps, which half precision would round one by one.
auto widening(Formula formula) {
  return [formula](Builder& b, const SourceNode& node) {
    const Value x = node.input(0);
    require(is_float(x.dtype()), "is not supported for {}", name_of(x.dtype()));
    return b.cast(formula(b, node, lowering::widened(b, x)), x.dtype());
  };
}

Value leaky_relu(Builder& b, const SourceNode& node) {
  return b.make(Op::kLeakyRelu, {node.input(0)}, LeakyReluAttrs{node.real("alpha", 0.01)});
}

Value parametric_relu(Builder& b, const SourceNode& node) {
  const Value x = node.input(0);
  const Value slopes = node.input(1);
  if (!is_float(x.dtype())) return b.select(b.less(x, 0), x * slopes, x);
  return b.make(Op::kLeakyRelu, {x, slopes}, LeakyReluAttrs{});
}

Value hard_sigmoid(Builder& b, const SourceNode& node) {
  return b.make(Op::kHardSigmoid, {node.input(0)},
                HardSigmoidAttrs{node.real("alpha", 0.2), node.real("beta", 0.5)});
}

Value scaled_elu(Builder& b, Value x, double alpha) {
  if (alpha == 1) return b.apply(Op::kElu, x);
  return b.select(b.less(0, x), x, b.apply(Op::kExpm1, x) * alpha);
}

Value elu(Builder& b, const SourceNode& node, Value x) {
  return scaled_elu(b, x, node.real("alpha", 1));
}

Value selu(Builder& b, const SourceNode& node, Value x) {
  constexpr float kAlpha = 1.6732632423543772F;
  constexpr float kGamma = 1.0507009873554805F;
  const double alpha = node.real("alpha", kAlpha);
  const double gamma = node.real("gamma", kGamma);
  return alpha == kAlpha && gamma == kGamma ? b.apply(Op::kSelu, x)
                                            : scaled_elu(b, x, alpha) * gamma;
}

Value celu(Builder& b, const SourceNode& node, Value x) {
  const double alpha = node.real("alpha", 1);
  return b.select(b.less(0, x), x, b.apply(Op::kExpm1, x / alpha) * alpha);
}

Value mish(Builder& b, const SourceNode& /*node*/, Value x) {
  return x * b.apply(Op::kTanh, b.apply(Op::kSoftplus, x));
}

Value swish(Builder& b, const SourceNode& node, Value x) {
  return x * b.apply(Op::kSigmoid, x * node.real("alpha", 1));
}

Value gelu(Builder& b, const SourceNode& node, Value x) {
  return b.make(Op::kGelu, {x}, GeluAttrs{node.choice("approximate", {"none", "tanh"}) == "tanh"});
}

template <Formula kGate>
Value gated(Builder& b, const SourceNode& node, Value x) {
  return kGate(b, node, x) * lowering::widened(b, node.input(1));
}

Value thresholded_relu(Builder& b, const SourceNode& node) {
  const Value x = node.input(0);
  return b.select(b.less(node.real("alpha", 1), x), x, 0);
}

Value shrink(Builder& b, const SourceNode& node) {
  const Value given = node.input(0);
  const Value x = given.dtype() == DType::kF64 ? given : b.cast(given, DType::kF32);
  const double bias = node.real("bias", 0);
  const double threshold = node.real("lambd", 0.5);
  const Value above = b.select(b.less(threshold, x), x - bias, 0);
  return b.cast(b.select(b.less(x, -threshold), x + bias, above), given.dtype());
}

/// Before opset 13, these ops took all axes from theirs on as one.
auto along_one_axis(std::function<Value(Builder&, Value, int64_t)> compute) {
  return [compute = std::move(compute)](Builder& b, const SourceNode& node) {
    const Value x = node.input(0);
    const int64_t axis = normalize_axis(node.integer("axis", node.opset() < 13 ? 1 : -1), x.rank());
    if (node.opset() >= 13) return compute(b, x, axis);
    const Dim joined = product(part(x.shape(), axis, x.rank()));
    return b.reshape(compute(b, b.reshape_axes(x, axis, x.rank() - axis, {joined}), axis),
                     x.shape());
  };
}

auto softmax_as(Op op) {
  return along_one_axis([op](Builder& b, Value x, int64_t axis) { return b.softmax(x, axis, op); });
}

Value hardmax(Builder& b, Value x, int64_t axis) {
  const Value first = b.reduce(Op::kArgMax, x, {axis}, true);
  return b.cast(b.equal(first, along(b, b.iota(x.dim(axis)), axis, x.rank())), x.dtype());
}

}  // namespace

void register_activations(Registry& ops) {
  ops.add("Relu", lowering::same_as(Op::kRelu));
  ops.add("Sigmoid", lowering::same_as(Op::kSigmoid));
  ops.add("Softplus", lowering::same_as(Op::kSoftplus));
  ops.add("Softsign", lowering::same_as(Op::kSoftsign));
  ops.add("HardSwish", lowering::same_as(Op::kHardSwish));
  ops.add("HardSigmoid", hard_sigmoid);
  ops.add("LeakyRelu", leaky_relu);
  ops.add("PRelu", parametric_relu, {.since = 7});
  ops.add("ThresholdedRelu", thresholded_relu);
  ops.add("Shrink", shrink);
  ops.add("Elu", widening(elu));
  ops.add("Selu", widening(selu), {.since = 6});
  ops.add("Celu", widening(celu));
  ops.add("Mish", widening(mish));
  ops.add("Swish", widening(swish));
  ops.add("Gelu", widening(gelu));
  ops.add("SwiGLU", widening(gated<swish>));
  ops.add("GeGLU", widening(gated<gelu>));
  ops.add("Softmax", softmax_as(Op::kSoftmax));
  ops.add("LogSoftmax", softmax_as(Op::kLogSoftmax));
  ops.add("Hardmax", along_one_axis(hardmax));
}

}  // namespace tensorferry::onnx

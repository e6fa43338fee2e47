// The gradients of activations and of other functions of one operand. They follow TensorFlow's
// kernels at the kinks, and in whether they multiply by a mask or select, which decides about NaN.
#include "import/tf/registry.h"

namespace tensorferry::tf {
namespace {

/// dy times a mask. XLA would turn that very product into a choice, which loses NaN.
Value masked(Builder& b, Value dy, Value mask) { return b.select(mask, dy, dy * 0); }

// These take the gradient, and then what went into the activation.

Value relu_gradient(Builder& b, Value dy, Value x) { return masked(b, dy, b.less(0, x)); }

Value relu6_gradient(Builder& b, Value dy, Value x) {
  return masked(b, dy, b.less(0, x) & b.less(x, 6));
}

Value leaky_relu_gradient(Builder& b, const SourceNode& node) {
  const Value dy = node.input(0);
  return b.select(b.less(0, node.input(1)), dy, dy * node.real("alpha", 0.2F));
}

Value softplus_gradient(Builder& b, Value dy, Value x) { return dy / (b.apply(Op::kExp, -x) + 1); }

Value softsign_gradient(Builder& b, Value dy, Value x) {
  const Value divisor = b.apply(Op::kAbs, x) + 1;
  return dy / (divisor * divisor);
}

// These take the gradient, and then what came out.

Value elu_gradient(Builder& b, Value dy, Value y) {
  return b.select(b.less(y, 0), (y + 1) * dy, dy);
}

Value selu_gradient(Builder& b, Value dy, Value y) {
  constexpr double kScale = 1.0507009873554805;
  constexpr double kScaledAlpha = 1.7580993408473769;
  return dy * b.select(b.less_equal(0, y), kScale, y + kScaledAlpha);
}

// And these take what came out first.

Value tanh_gradient(Builder& /*b*/, Value y, Value dy) { return dy * (1 - y * y); }

Value sigmoid_gradient(Builder& /*b*/, Value y, Value dy) { return dy * (y * (1 - y)); }

/// A gradient of 0 stays so even where the slope is infinite.
Value unless_zero(Builder& b, Value dy, Value dx) { return b.select(b.equal(dy, 0), 0, dx); }

Value reciprocal_gradient(Builder& b, Value y, Value dy) {
  return unless_zero(b, dy, -(y * y) * dy);
}

Value sqrt_gradient(Builder& b, Value y, Value dy) { return unless_zero(b, dy, dy * 0.5 / y); }

Value rsqrt_gradient(Builder& b, Value y, Value dy) {
  return unless_zero(b, dy, dy * y * -0.5 * (y * y));
}

}  // namespace

void register_activation_gradient_ops(Registry& ops) {
  ops.add("ReluGrad", on_operands(relu_gradient));
  ops.add("Relu6Grad", on_operands(relu6_gradient));
  ops.add("LeakyReluGrad", leaky_relu_gradient);
  ops.add("SoftplusGrad", on_operands(softplus_gradient));
  ops.add("SoftsignGrad", on_operands(softsign_gradient));
  ops.add("EluGrad", on_operands(elu_gradient));
  ops.add("SeluGrad", on_operands(selu_gradient));
  ops.add("TanhGrad", on_operands(tanh_gradient));
  ops.add("SigmoidGrad", on_operands(sigmoid_gradient));
  ops.add({"InvGrad", "ReciprocalGrad"}, on_operands(reciprocal_gradient));
  ops.add("SqrtGrad", on_operands(sqrt_gradient));
  ops.add("RsqrtGrad", on_operands(rsqrt_gradient));
}

}  // namespace tensorferry::tf

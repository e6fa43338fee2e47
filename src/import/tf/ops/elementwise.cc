// Arithmetic, comparisons and activations on real tensors.
#include <cmath>

#include "import/lowering/arithmetic.h"
#include "import/tf/registry.h"
#include "import/tf/variants.h"
#include "ir/arithmetic.h"
#include "ir/axes.h"

namespace tensorferry::tf {
namespace {

using lowering::same_as;
using lowering::swapped;

Value add_or_append(Builder& b, const SourceNode& node) {
  if (node.input(0).dtype() != DType::kString) return node.input(0) + node.input(1);
  return b.make(Op::kStringConcat, node.inputs(0, 2));
}

Value truncate_divide(Builder& b, const SourceNode& node) {
  const Value quotient = node.input(0) / node.input(1);
  return is_float(quotient.dtype()) ? round_towards_zero(b, quotient) : quotient;
}

/// `op`, but 0 wherever the operand at `position` is 0.
Translator zero_preserving(Op op, int64_t position) {
  return [=](Builder& b, const SourceNode& node) {
    return b.select(b.equal(node.input(position), 0), 0, b.apply(op, node.input(0), node.input(1)));
  };
}

Translator x_times(Op logarithm) {
  return [=](Builder& b, const SourceNode& node) {
    const Value x = node.input(0);
    return b.select(b.equal(x, 0), 0, x * b.apply(logarithm, node.input(1)));
  };
}

Value shift(Builder& b, const SourceNode& node) {
  const Op op = node.op() == "LeftShift" ? Op::kShiftLeft : Op::kShiftRight;
  return lowering::shift(b, op, node.input(0), node.input(1));
}

Value clip_by_value(Builder& b, const SourceNode& node) {
  return b.max(b.min(node.input(0), node.input(2)), node.input(1));
}

Value relu6(Builder& b, const SourceNode& node) { return b.clamp(node.input(0), 0, 6); }

Value leaky_relu(Builder& b, const SourceNode& node) {
  return b.make(Op::kLeakyRelu, {node.input(0)}, LeakyReluAttrs{.alpha = node.real("alpha", 0.2F)});
}

bool cannot_broadcast(Value x, Value y) {
  const auto may_fit = [](Dim left, Dim right) {
    return !never_equal(left, right) || !never_equal(left, 1) || !never_equal(right, 1);
  };
  return !std::ranges::equal(left_padded(x.shape(), y.rank()), left_padded(y.shape(), x.rank()),
                             may_fit);
}

Value equal(Builder& b, const SourceNode& node) {
  const Value x = node.input(0);
  const Value y = node.input(1);
  const bool differs = !node.flag("incompatible_shape_error", true) && cannot_broadcast(x, y);
  const Value same = differs ? b.scalar(DType::kBool, 0) : b.equal(x, y);
  return node.op() == "Equal" ? same : ~same;
}

Value approximate_equal(Builder& b, const SourceNode& node) {
  return b.less_equal(b.apply(Op::kAbs, node.input(0) - node.input(1)),
                      node.real("tolerance", 1e-5F));
}

Value is_finite(Builder& b, const SourceNode& node) {
  return b.less(b.apply(Op::kAbs, node.input(0)), HUGE_VAL);
}

}  // namespace

void register_elementwise_ops(Registry& ops) {
  // clang-format off
  for (const auto& [name, op] : std::initializer_list<std::pair<std::string_view, Op>>{
      {"Abs", Op::kAbs}, {"Sign", Op::kSign}, {"Floor", Op::kFloor}, {"Ceil", Op::kCeil},
      {"Sqrt", Op::kSqrt}, {"Rsqrt", Op::kRsqrt}, {"Inv", Op::kReciprocal},
      {"Reciprocal", Op::kReciprocal}, {"Exp", Op::kExp}, {"Expm1", Op::kExpm1}, {"Log", Op::kLog},
      {"Log1p", Op::kLog1p}, {"Erf", Op::kErf}, {"Erfc", Op::kErfc},
      {"Sin", Op::kSin}, {"Cos", Op::kCos}, {"Tan", Op::kTan},
      {"Asin", Op::kAsin}, {"Acos", Op::kAcos}, {"Atan", Op::kAtan}, {"Atan2", Op::kAtan2},
      {"Sinh", Op::kSinh}, {"Cosh", Op::kCosh}, {"Tanh", Op::kTanh},
      {"Asinh", Op::kAsinh}, {"Acosh", Op::kAcosh}, {"Atanh", Op::kAtanh},
      {"Sigmoid", Op::kSigmoid}, {"Relu", Op::kRelu}, {"Elu", Op::kElu}, {"Selu", Op::kSelu},
      {"Softplus", Op::kSoftplus}, {"Softsign", Op::kSoftsign},
      {"Mul", Op::kMul}, {"Div", Op::kDiv}, {"RealDiv", Op::kDiv}, {"Mod", Op::kRem},
      {"TruncateMod", Op::kRem}, {"FloorMod", Op::kFloorMod}, {"Pow", Op::kPow},
      {"Minimum", Op::kMin}, {"Maximum", Op::kMax},
      {"IsNan", Op::kIsNan}, {"IsInf", Op::kIsInf}, {"Less", Op::kLess},
      {"LessEqual", Op::kLessEqual},
      {"LogicalNot", Op::kNot}, {"LogicalAnd", Op::kAnd}, {"LogicalOr", Op::kOr},
      {"Invert", Op::kBitNot}, {"BitwiseAnd", Op::kBitAnd}, {"BitwiseOr", Op::kBitOr},
      {"BitwiseXor", Op::kBitXor}}) {
    ops.add(name, same_as(op));
  }
  // clang-format on
  const OpTraits linear{.partwise = true};
  ops.add({"Add", "AddV2"}, or_sum_of_variants(add_or_append), linear);
  ops.add("AddN", or_sum_of_variants(lowering::sum_of_operands), linear);
  ops.add("Sub", same_as(Op::kSub), linear);
  ops.add("Neg", same_as(Op::kNeg), linear);
  ops.add("Square", on_operands(lowering::square));
  ops.add("SquaredDifference", on_operands(lowering::squared_difference));
  ops.add({"Round", "Rint"}, on_operands(lowering::round_to_even));
  ops.add("FloorDiv", on_operands(lowering::floor_divide));
  ops.add("TruncateDiv", truncate_divide);
  ops.add("DivNoNan", zero_preserving(Op::kDiv, 1));
  ops.add("MulNoNan", zero_preserving(Op::kMul, 1));
  ops.add("Xdivy", zero_preserving(Op::kDiv, 0));
  ops.add("Xlogy", x_times(Op::kLog));
  ops.add("Xlog1py", x_times(Op::kLog1p));
  ops.add({"LeftShift", "RightShift"}, shift);
  ops.add("ClipByValue", clip_by_value);
  ops.add("Relu6", relu6);
  ops.add("LeakyRelu", leaky_relu);
  ops.add({"Equal", "NotEqual"}, equal,
          {.limits = "shapes that turn out not to broadcast only at run time are an error"});
  ops.add("Greater", swapped(Op::kLess));
  ops.add("GreaterEqual", swapped(Op::kLessEqual));
  ops.add("ApproximateEqual", approximate_equal);
  ops.add("IsFinite", is_finite);
  ops.add("Select", on_operands(lowering::select_rows), linear);
  ops.add("SelectV2", on_operands(lowering::select), linear);
}

}  // namespace tensorferry::tf

#include "export/tflite/nan.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "export/tflite/infinity.h"
#include "ir/families/guarded.h"

namespace tensorferry::tflite {
namespace {

constexpr int kDeepestLook = 4;
constexpr int kMostLayersBetween = 12;
constexpr int64_t kLargestSearchedForNan = 1 << 20;

bool can_bring_nan(Value x, int depth) {
  if (!is_float(x.dtype()) || x.is(Op::kDequantize) || x.is(Op::kRandom)) return false;
  if (const Tensor* tensor = x.constant()) {
    return tensor->size() > kLargestSearchedForNan ||
           std::ranges::any_of(tensor->reals(), [](double each) { return std::isnan(each); });
  }
  const bool makes_none = x.is(Trait::kKeepsData | Trait::kSignOnly) || x.is(Op::kCast);
  if (depth == 0 || !makes_none || x.is(Op::kBitcast)) return true;
  return std::ranges::any_of(x.node->inputs,
                             [&](Value input) { return can_bring_nan(input, depth - 1); });
}

/// The node's own result, made NaN where `nan_source` is. That is nowhere negative.
Value with_nan_of(Builder& b, const Node& node, Value nan_source) {
  const Value result = b.make(node.op, node.inputs, node.attrs.with(NodeFlag::kNanRestored));
  // XNNPACK takes no choice, but it turns empty tensors down.
  if (!always_lt(0, result.size()))
    return b.select(b.equal(nan_source, nan_source), result, nan_source);
  return unclamped(b, Op::kAdd, result, b.min(nan_source, 0));
}

/// MINIMUM and MAXIMUM give their second operand if either is NaN, so a constant is written first.
/// But XNNPACK swaps the two if that is a tensor which it stretches along the last axis.
bool can_go_first(Value bound, Value x, const Type& result) {
  if (bound.constant() == nullptr || may_be_nan(bound)) return false;
  return bound.size() == 1 || (bound.dim(-1) != 1 && x.type() == result);
}

Values keep_in_extreme(Builder& b, const Node& node) {
  if (can_go_first(node.input(0), node.input(1), node.type()) ||
      can_go_first(node.input(1), node.input(0), node.type())) {
    return {};
  }
  Value nan_source;
  for (const Value x : node.inputs) {
    if (!may_be_nan(x)) continue;
    const Value size = b.apply(Op::kAbs, x);
    nan_source = nan_source ? make_guarded(b, Op::kAdd, {nan_source, size}).front() : size;
  }
  return nan_source ? Values{with_nan_of(b, node, nan_source)} : Values();
}

/// TensorFlow passes over NaN. So does LiteRT, but not along a last axis of four or more. Micro
/// stops at one in the first place.
Values pass_over_nan(Builder& b, const Node& node, const Profile& profile) {
  const Value x = node.input(0);
  const bool is_last = node.as<AxesAttrs>().axes.front() == x.rank() - 1;
  const bool kernel_does = profile.is_litert() && (!is_last || always_lt(x.dim(-1), 4));
  if (kernel_does || !may_be_nan(x) || is_feature_map(x)) return {};
  const Value numbers = b.select(b.equal(x, x), x, node.op == Op::kArgMax ? -HUGE_VAL : HUGE_VAL);
  return make_guarded(b, node.op, {numbers}, node.attrs);
}

/// Whether one of these ops lies shortly before `x`, with only the layers of a network between.
bool follows_layer(Value x, std::initializer_list<Op> ops) {
  using enum Op;
  constexpr std::array kLayers{
      kAdd,       kAvgPool, kClamp,   kConcat,  kConv,     kConvTranspose, kHardSwish,
      kLeakyRelu, kMatMul,  kMaxPool, kMul,     kPad,      kReduceMean,    kRelu,
      kReshape,   kResize,  kSigmoid, kSoftmax, kQuantize, kTranspose,     kDequantize};
  for (int depth = 0; depth < kMostLayersBetween; ++depth) {
    if (std::ranges::count(ops, x.node->op) > 0) return true;
    if (std::ranges::count(kLayers, x.node->op) == 0) return false;
    x = x.is(kConcat) || x.input(0).constant() != nullptr ? x.node->inputs.back() : x.input(0);
  }
  return false;
}

}  // namespace

bool is_feature_map(Value x) { return follows_layer(x, {Op::kConv, Op::kConvTranspose}); }

bool may_be_nan(Value x) { return can_bring_nan(x, kDeepestLook); }

Values keep_nan(Builder& b, const Node& node, const Profile& profile) {
  if (node.has(NodeFlag::kGuarded) || node.has(NodeFlag::kNanRestored)) return {};
  if (node.op == Op::kMin || node.op == Op::kMax) return keep_in_extreme(b, node);
  if (node.is(Trait::kFindsIndex)) return pass_over_nan(b, node, profile);
  const bool reduces = node.op == Op::kReduceMin || node.op == Op::kReduceMax;
  const bool averages_in_xnnpack = node.op == Op::kAvgPool && profile.is_litert();
  if ((!reduces && !averages_in_xnnpack) || !may_be_nan(node.input(0))) return {};
  // A ReLU that is fused into a convolution has lost it already.
  const Value image = node.input(0);
  if (!reduces && is_feature_map(image) && follows_layer(image, {Op::kRelu, Op::kClamp})) return {};
  const Value sizes = b.apply(Op::kAbs, node.input(0));
  if (reduces) {
    const Attrs attrs = Attrs(node.as<AxesAttrs>()).with(NodeFlag::kSumsDirectly);
    return {with_nan_of(b, node, b.make(Op::kReduceSum, {sizes}, attrs))};
  }
  // XNNPACK's average of NaN is minus infinity.
  const Value averages = b.make(node.op, {sizes}, node.attrs.with(NodeFlag::kNanRestored));
  return {with_nan_of(b, node, b.apply(Op::kSqrt, averages))};
}

}  // namespace tensorferry::tflite

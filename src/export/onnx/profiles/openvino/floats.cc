// The kernels that lose NaN, tiny values or the sign of zero.
#include <cmath>
#include <numbers>

#include "export/common/narrowing.h"
#include "export/onnx/profiles/openvino/parts.h"
#include "export/onnx/profiles/workarounds.h"
#include "ir/axes.h"
#include "ir/families/guarded.h"
#include "ir/families/quantization.h"
#include "ir/op_info.h"
#include "support/errors.h"

namespace tensorferry::onnx::openvino {
namespace {

/// Exp overflows early, at 88.4.
Values adapt_exp(Builder& b, const Node& node) {
  if (node.has(NodeFlag::kGuarded)) return {};
  const Value x = node.input(0);
  const Value is_large = b.less(88, x);
  const Value power = make_guarded(b, node.op, {b.select(is_large, x - 1, x)}, node.attrs).front();
  return {b.select(is_large, power * std::numbers::e, power)};
}

bool is_bare_gelu(const Node& node) {
  return !node.has(NodeFlag::kGuarded) && !node.as<GeluAttrs>().tanh;
}

/// With AVX-512, its kernel makes NaN of infinity. OpenVINO takes that kernel for the parts too.
Values guard_gelu(Builder& b, const Node& node) {
  if (!is_bare_gelu(node)) return {};
  const Value x = node.input(0);
  return {b.select(b.equal(x, INFINITY), x, make_guarded(b, node.op, {x}, node.attrs).front())};
}

/// Softmax gives 0 beside a NaN. In attention, which OpenVINO fuses, the next product spreads it.
/// At open sizes that fusion must be kept from happening anyway, whatever the values: once it has
/// run with one key, it is wrong for eight or more.
Values guard_softmax(Builder& b, const Node& node) {
  const Node* product = product_before(node.input(0));
  const bool is_attention = product != nullptr && !is_weights(product->input(1));
  if (node.has(NodeFlag::kNanRestored) || (is_attention && is_static(node.type().shape))) return {};
  const Value shares = b.make(node.op, node.inputs, node.attrs.with(NodeFlag::kNanRestored));
  const Value total = b.reduce(Op::kReduceSum, shares, {node.as<AxisAttrs>().axis}, true);
  return {b.select(b.equal(total, total), shares, total)};
}

/// Mod subtracts the rounded product of a rounded quotient, which is exact for a power of two. Any
/// other remainder is found by long division, in which every step is exact.
Values adapt_rem(Builder& b, const Node& node) {
  const Value x = node.input(0);
  if (is_power_of_two(node.input(1))) return {};
  const Dims& shape = node.type().shape;
  const Value size = b.broadcast_to(b.apply(Op::kAbs, x), shape);
  const Value unit = b.broadcast_to(b.apply(Op::kAbs, node.input(1)), shape);
  const Value is_defined = b.less(0, unit) & b.less(size, HUGE_VAL);
  const auto any = [&](Value mask) {
    return b.reduce(Op::kReduceMax, mask & is_defined, axis_range(0, mask.rank()));
  };
  const auto can_double = [&](Value step) { return b.less_equal(step * 2, size); };
  const Value largest = b.while_loop(any(can_double(unit)), {unit}, [&](const Values& now) {
    const Value step = b.assume(b.select(can_double(now[0]), now[0] * 2, now[0]), shape);
    return Values{any(can_double(step)), step};
  })[0];
  const Value rest =
      b.while_loop(any(b.less_equal(unit, size)), {size, largest}, [&](const Values& now) {
        const Value fits = b.less_equal(unit, now[1]) & b.less_equal(now[1], now[0]);
        const Value left = b.assume(b.select(fits, now[0] - now[1], now[0]), shape);
        return Values{any(b.less_equal(unit, left)), left, now[1] * 0.5};
      })[0];
  return {b.select(is_defined, rest * b.apply(Op::kSign, x), NAN)};
}

bool compares_float64(const Node& node) { return data_dtype(node) == DType::kF64; }

Values compare_in_float32(Builder& b, const Node& node) {
  if (!compares_float64(node)) return {};
  Values narrow = narrowed(b, node);
  if (narrow.empty()) throw needs_64_bits(DType::kF64);
  return narrow;
}

}  // namespace

void change_float_rules(Rules& rules) {
  // The first two give 0 where a Where is fused with them. Softplus is negative for large negative
  // numbers, and LogSoftmax makes an infinity of NaN.
  avoid_kernels(rules, {Op::kIsNan, Op::kIsInf, Op::kSoftplus, Op::kLogSoftmax});
  for (const Op op : {Op::kRelu, Op::kClamp, Op::kHardSigmoid}) {
    rules[op].keep_nan = restore_nan_outside_convolutions;
  }
  for (const Op op : {Op::kMin, Op::kMax, Op::kExp}) rules[op].keep_nan = restore_nan;
  rules[Op::kExp].adapt = adapt_exp;
  rules[Op::kRem].adapt = adapt_rem;
  rules[Op::kErf].supports = is_erf_of_gelu;
  rules[Op::kGelu].needs_no_kernel = is_bare_gelu;
  rules[Op::kGelu].adapt = guard_gelu;
  rules[Op::kSoftmax].adapt = guard_softmax;
  // Unlike that of ONNX Runtime, it keeps the digits of tiny results.
  rules[Op::kSigmoid].supports = nullptr;
  for (const Op op : {Op::kLess, Op::kLessEqual}) {
    rules[op].needs_no_kernel = compares_float64;
    rules[op].adapt = compare_in_float32;
  }
}

}  // namespace tensorferry::onnx::openvino

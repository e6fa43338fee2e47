// TFLite has a floored remainder of int64, but no quotient, and no truncated remainder at all.
#include <algorithm>

#include "export/tflite/ranks.h"
#include "export/tflite/rules.h"
#include "ir/op_info.h"

namespace tensorferry::tflite {
namespace {

constexpr int kDeepestSearch = 8;
constexpr int64_t kLargestStep = 1 << 12;
constexpr int64_t kLargestOffset = 1 << 24;

bool is_constant_below(Value x, int64_t limit) {
  return x.constant() != nullptr && std::ranges::all_of(x.constant()->ints(), [&](int64_t value) {
           return -limit < value && value < limit;
         });
}

/// Whether `x` is places in a tensor, or a few strides and offsets away, and so fits int32.
bool counts_places(Value x, int depth = kDeepestSearch) {
  if (x.is(Op::kIota) || x.is(Op::kDims) || x.is(Op::kNonZero) || x.is(Op::kArgMax)) return true;
  if (x.constant() != nullptr) return is_constant_below(x, kLargestOffset);
  if (depth == 0) return false;
  const auto counts = [&](Value input) { return counts_places(input, depth - 1); };
  if (x.is(Op::kCast)) {
    const Value source = x.input(0);
    if (source.dtype() == DType::kI32 && depth == kDeepestSearch) return true;
    return is_integer(source.dtype()) && counts(source);
  }
  if (x.is(Op::kMul)) return counts(x.input(0)) && is_constant_below(x.input(1), kLargestStep);
  const bool keeps_scale = x.is(Op::kReshape) || x.is(Op::kAssume) || x.is(Op::kAdd) ||
                           x.is(Op::kSub) || x.is(Op::kDiv) || x.is(Op::kFloorDiv);
  return keeps_scale && std::ranges::all_of(x.node->inputs, counts);
}

Value truncated_remainder(Builder& b, Value x, Value y) {
  const Value floored = b.apply(Op::kFloorMod, x, y);
  const Value was_shifted = b.not_equal(floored, 0) & b.not_equal(b.less(x, 0), b.less(y, 0));
  return b.select(was_shifted, floored - y, floored);
}

/// Long division in which float32 finds 21 bits at a time. The first digit is a little too small,
/// so that it cannot overflow, and the last is exact, since the remainder is gone.
Value long_quotient(Builder& b, Value x, Value y) {
  const Value divisor = b.cast(y, DType::kF32);
  const Value whole = x - truncated_remainder(b, x, y);
  Value quotient = b.cast(b.cast(whole, DType::kF32) / divisor * (1 - 0x1p-21), DType::kI64);
  for (int digit = 0; digit < 2; ++digit) {
    const Value rest = b.cast(whole - quotient * y, DType::kF32);
    quotient = quotient + b.cast(b.apply(Op::kRound, rest / divisor), DType::kI64);
  }
  return quotient;
}

Values adapt_quotient(Builder& b, const Node& node) {
  if (data_dtype(node) != DType::kI64) return fit_elementwise(b, node, node.op == Op::kDiv ? 5 : 4);
  const Value x = node.input(0);
  const Value y = node.input(1);
  if (counts_places(x) && counts_places(y)) {
    return {b.cast(b.apply(node.op, b.cast(x, DType::kI32), b.cast(y, DType::kI32)), DType::kI64)};
  }
  return node.op == Op::kDiv ? Values{long_quotient(b, x, y)} : info_of(node.op).decompose(b, node);
}

Values adapt_floor_mod(Builder& b, const Node& node) { return fit_elementwise(b, node, 4); }

Values adapt_rem(Builder& b, const Node& node) {
  const Value x = node.input(0);
  if (!is_float(x.dtype())) return {truncated_remainder(b, x, node.input(1))};
  // Between magnitudes, the two remainders are one.
  const Value rest = b.apply(Op::kFloorMod, b.apply(Op::kAbs, x), b.apply(Op::kAbs, node.input(1)));
  return {b.select(b.less(x, 0), -rest, rest)};
}

}  // namespace

void add_division_rules(Rules& rules) {
  rules[Op::kDiv] = {.builtin = Builtin::kDiv, .dtypes = kNumbers, .adapt = adapt_quotient};
  rules[Op::kFloorDiv] = {
      .builtin = Builtin::kFloorDiv, .dtypes = kNumbers, .adapt = adapt_quotient};
  rules[Op::kFloorMod] = {
      .builtin = Builtin::kFloorMod, .dtypes = kNumbers, .adapt = adapt_floor_mod};
  rules[Op::kRem] = {.dtypes = kNumbers, .adapt = adapt_rem};
}

}  // namespace tensorferry::tflite

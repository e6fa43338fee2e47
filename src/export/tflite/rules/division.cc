// TFLite has a floored remainder of int64, but no quotient, and no truncated remainder at all.
#include <algorithm>

#include "export/common/ranks.h"
#include "export/tflite/rules.h"
#include "ir/families/guarded.h"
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

/// Halved, a dividend is an int64. Twice the quotient of that falls short by one at most.
Value unsigned_quotient(Builder& b, Value x, Value y) {
  const Value bits = b.cast(x, DType::kI64);
  const Value divisor = b.cast(y, DType::kI64);
  const Value half = b.apply(Op::kFloorDiv, bits, 2) +
                     b.select(b.less(bits, 0), b.scalar(DType::kI64, INT64_MIN), 0);
  const Value even = b.cast(b.select(b.less(divisor, 0), 0, half / divisor * 2), DType::kU64);
  return even + b.cast(b.less_equal(y, x - even * y), DType::kU64);
}

Values adapt_builtin(Builder& b, const Node& node) {
  const Values guarded = guard_division(b, node);
  return guarded.empty() ? fit_elementwise(b, node, node.op == Op::kDiv ? 5 : 4) : guarded;
}

Values adapt_quotient(Builder& b, const Node& node) {
  const Value x = node.input(0);
  const Value y = node.input(1);
  // FLOOR_DIV raises an error for a divisor of 0.
  if (node.op == Op::kFloorDiv && is_float(x.dtype())) return {b.apply(Op::kFloor, x / y)};
  if (x.dtype() == DType::kU64) return {unsigned_quotient(b, x, y)};
  if (x.dtype() != DType::kI64) return adapt_builtin(b, node);
  if (counts_places(x) && counts_places(y)) {
    return {b.cast(b.apply(node.op, b.cast(x, DType::kI32), b.cast(y, DType::kI32)), DType::kI64)};
  }
  return node.op == Op::kDiv ? Values{long_quotient(b, x, y)} : info_of(node.op).decompose(b, node);
}

Values adapt_rem(Builder& b, const Node& node) {
  const Value x = node.input(0);
  if (!is_float(x.dtype())) return {truncated_remainder(b, x, node.input(1))};
  // Between magnitudes, the two remainders are one.
  const Value rest = b.apply(Op::kFloorMod, b.apply(Op::kAbs, x), b.apply(Op::kAbs, node.input(1)));
  return {b.select(b.less(x, 0), -rest, rest)};
}

}  // namespace

void add_division_rules(Rules& rules) {
  rules[Op::kDiv] = {.builtin = Builtin::kDiv, .dtypes = kWrapping, .adapt = adapt_quotient};
  rules[Op::kFloorDiv] = {
      .builtin = Builtin::kFloorDiv, .dtypes = kNumbers, .adapt = adapt_quotient};
  rules[Op::kFloorMod] = {
      .builtin = Builtin::kFloorMod, .dtypes = kNumbers, .adapt = adapt_builtin};
  rules[Op::kRem] = {.dtypes = kNumbers, .adapt = adapt_rem};
}

}  // namespace tensorferry::tflite

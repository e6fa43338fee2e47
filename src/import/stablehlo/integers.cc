#include "import/stablehlo/integers.h"

#include <algorithm>
#include <cmath>

#include "import/stablehlo/expansions.h"
#include "ir/arithmetic.h"
#include "ir/families/float_format.h"
#include "support/errors.h"

namespace tensorferry::stablehlo {
namespace {

/// Runtimes stop at a division by 0, and at that of the lowest integer by -1. A module never
/// divides by a size of 0.
bool is_safe_divisor(Value y) {
  if (!is_integer(y.dtype()) || y.is(Op::kDims)) return true;
  const auto is_safe = [](int64_t divisor) { return divisor != 0 && divisor != -1; };
  return y.constant() != nullptr && std::ranges::all_of(y.constant()->ints(), is_safe);
}

Value safe_divisor(Builder& b, Value y) {
  const Value is_zero = b.equal(y, 0);
  return b.select(is_unsigned(y.dtype()) ? is_zero : is_zero | b.equal(y, -1), 1, y);
}

DType with_signedness(DType dtype, bool wants_unsigned) {
  require(is_integer(dtype), "{} is not an integer", name_of(dtype));
  constexpr int kApart = static_cast<int>(DType::kU8) - static_cast<int>(DType::kI8);
  if (is_unsigned(dtype) == wants_unsigned) return dtype;
  return static_cast<DType>(static_cast<int>(dtype) + (wants_unsigned ? kApart : -kApart));
}

Value is_shift_in_range(Builder& b, Value amount) {
  // Comparisons of uint64 are not folded.
  const Value number = amount.dtype() == DType::kU64 ? b.cast(amount, DType::kI64) : amount;
  const Value is_small = b.less(number, bit_width_of(amount.dtype()));
  return is_unsigned(number.dtype()) ? is_small : is_small & b.less_equal(0, number);
}

Value shift_in_zeros(Builder& b, Op op, Value x, Value amount, DType as) {
  const Value in_range = is_shift_in_range(b, amount);
  const Value shifted = b.apply(op, b.cast(x, as), b.cast(b.select(in_range, amount, 0), as));
  return b.select(in_range, b.cast(shifted, x.dtype()), 0);
}

}  // namespace

Value quotient(Builder& b, Value x, Value y) {
  if (is_safe_divisor(y)) return x / y;
  Value result = x / safe_divisor(b, y);
  if (!is_unsigned(y.dtype())) result = b.select(b.equal(y, -1), -x, result);
  return b.select(b.equal(y, 0), -1, result);
}

Value remainder(Builder& b, Value x, Value y) {
  if (is_safe_divisor(y)) return b.apply(Op::kRem, x, y);
  return b.select(b.equal(y, 0), x, b.apply(Op::kRem, x, safe_divisor(b, y)));
}

Value power(Builder& b, Value x, Value y) {
  if (!is_integer(x.dtype()) || is_unsigned(x.dtype())) return b.apply(Op::kPow, x, y);
  // Only 1 and -1 have a negative power that is not 0, and only the exponent's parity counts.
  const Value is_negative = b.less(y, 0);
  const Value whole = b.apply(Op::kPow, x, b.select(is_negative, b.apply(Op::kFloorMod, y, 2), y));
  return b.select(logical_and(b, is_negative, b.not_equal(b.apply(Op::kAbs, x), 1)), 0, whole);
}

Value shift_left(Builder& b, Value x, Value amount) {
  return shift_in_zeros(b, Op::kShiftLeft, x, amount, x.dtype());
}

Value shift_right_logical(Builder& b, Value x, Value amount) {
  return shift_in_zeros(b, Op::kShiftRight, x, amount, with_signedness(x.dtype(), true));
}

Value shift_right_arithmetic(Builder& b, Value x, Value amount) {
  const DType as = with_signedness(x.dtype(), false);
  const Value limited = b.select(is_shift_in_range(b, amount), amount, bit_width_of(as) - 1);
  return b.cast(b.apply(Op::kShiftRight, b.cast(x, as), b.cast(limited, as)), x.dtype());
}

Value count_ones(Builder& b, Value x) {
  const Value bits = split_bits(b, x, bit_width_of(with_signedness(x.dtype(), true)), 1);
  return b.cast(b.reduce(Op::kReduceSum, bits, {-1}), x.dtype());
}

Value count_leading_zeros(Builder& b, Value x) {
  const DType as = with_signedness(x.dtype(), true);
  const Value is_below =
      b.less(b.unsqueeze(b.cast(x, as), -1), powers_of_two(b, as, bit_width_of(as)));
  return b.cast(b.reduce(Op::kReduceSum, b.cast(is_below, DType::kI32), {-1}), x.dtype());
}

Value saturating_cast(Builder& b, Value x, DType dtype) {
  if (size_of(x.dtype()) < 4) x = b.cast(x, DType::kF32);
  const int bits = static_cast<int>(bit_width_of(dtype)) - (is_unsigned(dtype) ? 0 : 1);
  const double end = std::ldexp(1, bits);
  const double lowest = is_unsigned(dtype) ? 0 : -end;
  // The float below `end` may be further from it than 1.
  const int spare_bits = bits - 1 - static_cast<int>(FloatFormat(x.dtype()).fraction_bits);
  const Value number = b.select(b.apply(Op::kIsNan, x), 0, x);
  const Value whole =
      b.cast(b.clamp(number, lowest, end - std::ldexp(1, std::max(spare_bits, 0))), dtype);
  if (spare_bits <= 0) return whole;
  return b.select(b.less_equal(end, x), static_cast<int64_t>(UINT64_MAX >> (64 - bits)), whole);
}

}  // namespace tensorferry::stablehlo

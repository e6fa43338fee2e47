#include "import/lowering/float_steps.h"

#include <cmath>

#include "ir/families/float_format.h"
#include "support/errors.h"

namespace tensorferry::lowering {
namespace {

Value with_sign_of(Builder& b, Value x, Value magnitude) {
  return b.select(has_sign_bit(b, x), -magnitude, magnitude);
}

}  // namespace

Value reduce_precision(Builder& b, Value x, int64_t exponent_bits, int64_t mantissa_bits) {
  require(is_float(x.dtype()) && exponent_bits >= 1 && mantissa_bits >= 0,
          "cannot round {} to {} bits of exponent and {} of mantissa", name_of(x.dtype()),
          exponent_bits, mantissa_bits);
  const FloatFormat format(x.dtype());
  const bool narrows_exponent = exponent_bits < format.width - format.fraction_bits - 1;
  if (mantissa_bits >= format.fraction_bits && !narrows_exponent) return x;
  Value magnitude = b.apply(Op::kAbs, x);
  if (mantissa_bits < format.fraction_bits) {
    const int64_t step = int64_t{1} << (format.fraction_bits - mantissa_bits);
    const Value bits = same_bits_as(b, magnitude, format.integers());
    const Value is_odd = b.apply(Op::kRem, bits / step, 2);
    magnitude = same_bits_as(b, (bits + is_odd + (step / 2 - 1)) / step * step, x.dtype());
  }
  if (narrows_exponent) {
    const int bias = (1 << (exponent_bits - 1)) - 1;
    magnitude = b.select(b.less(magnitude, std::ldexp(1, bias + 1)), magnitude, HUGE_VAL);
    magnitude = b.select(b.less(magnitude, std::ldexp(1, 1 - bias)), 0, magnitude);
  }
  return with_sign_of(b, x, b.select(b.apply(Op::kIsNan, x), x, magnitude));
}

Value next_after(Builder& b, Value x, Value target) {
  require(is_float(x.dtype()), "{} is not a float", name_of(x.dtype()));
  const Value bits = same_bits_as(b, b.apply(Op::kAbs, x), FloatFormat(x.dtype()).integers());
  const Value is_zero = b.equal(x, 0);
  const Value grows = is_zero | b.equal(b.less(0, x), b.less(x, target));
  const Value magnitude = same_bits_as(b, b.select(grows, bits + 1, bits - 1), x.dtype());
  const Value next = with_sign_of(b, b.select(is_zero, target, x), magnitude);
  const Value has_nan = b.apply(Op::kIsNan, x) | b.apply(Op::kIsNan, target);
  return b.select(has_nan, x + target, b.select(b.equal(x, target), target, next));
}

}  // namespace tensorferry::lowering

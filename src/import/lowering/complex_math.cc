#include "import/lowering/complex_math.h"

#include "import/lowering/arithmetic.h"

namespace tensorferry::lowering::complex_math {

Value angle(Builder& b, Complex z) { return b.apply(Op::kAtan2, z.imaginary, z.real); }

Value is_zero(Builder& b, Complex z) { return b.equal(z.real, 0) & b.equal(z.imaginary, 0); }

Complex zero_where(Builder& b, Value condition, Complex z) {
  return each_part(z, [&](Value x) { return b.select(condition, 0, x); });
}

Complex divide(Builder& b, Complex x, Complex y) {
  const Complex direction = conjugate(y / largest_part(b, y));
  return x * direction / (y * direction).real;
}

Complex reciprocal(Builder& b, Complex z) { return divide(b, {b.scalar(z.real.dtype(), 1)}, z); }

Complex sign(Builder& b, Complex z) { return zero_where(b, is_zero(b, z), z / magnitude(b, z)); }

Complex exp(Builder& b, Complex z) { return unit_at(b, z.imaginary) * b.apply(Op::kExp, z.real); }

Complex log(Builder& b, Complex z) { return {b.apply(Op::kLog, magnitude(b, z)), angle(b, z)}; }

Complex expm1(Builder& b, Complex z) {
  const Value half_sine = b.apply(Op::kSin, z.imaginary / 2);
  return {b.apply(Op::kExpm1, z.real) * b.apply(Op::kCos, z.imaginary) - 2 * half_sine * half_sine,
          exp(b, z).imaginary};
}

Complex log1p(Builder& b, Complex z) {
  const Complex far = log(b, {z.real + 1, z.imaginary});
  const Value near = b.apply(Op::kLog1p, z.real * (z.real + 2) + z.imaginary * z.imaginary) / 2;
  return {b.select(b.less(largest_part(b, z), 0.5), near, far.real), far.imaginary};
}

Complex pow(Builder& b, Complex x, Complex y) {
  const Complex power = zero_where(b, is_zero(b, x), exp(b, y * log(b, x)));
  return {b.select(is_zero(b, y), 1, power.real), power.imaginary};
}

Complex sqrt(Builder& b, Complex z) {
  const Value large = b.apply(Op::kSqrt, magnitude(b, z) / 2 + b.apply(Op::kAbs, z.real) / 2);
  const Value small = b.select(b.equal(large, 0), 0, b.apply(Op::kAbs, z.imaginary) / (large * 2));
  const Value on_left = b.less(z.real, 0);
  const Value height = b.select(on_left, large, small);
  // The reciprocal tells -0 from 0, and so the side of the branch cut.
  const Value below = b.less(z.imaginary + b.apply(Op::kReciprocal, z.imaginary), 0);
  return {b.select(on_left, small, large), b.select(below, -height, height)};
}

Complex rsqrt(Builder& b, Complex z) { return reciprocal(b, sqrt(b, z)); }

Complex sinh(Builder& b, Complex z) {
  const Complex turn = unit_at(b, z.imaginary);
  return {b.apply(Op::kSinh, z.real) * turn.real, b.apply(Op::kCosh, z.real) * turn.imaginary};
}

Complex cosh(Builder& b, Complex z) {
  const Complex turn = unit_at(b, z.imaginary);
  return {b.apply(Op::kCosh, z.real) * turn.real, b.apply(Op::kSinh, z.real) * turn.imaginary};
}

/// sinh over cosh, both divided by the cosh of the real part, which could overflow.
Complex tanh(Builder& b, Complex z) {
  const Complex turn = unit_at(b, z.imaginary);
  const Value slope = b.apply(Op::kTanh, z.real);
  return divide(b, {slope * turn.real, turn.imaginary}, {turn.real, slope * turn.imaginary});
}

Complex sin(Builder& b, Complex z) { return over_i(sinh(b, times_i(z))); }

Complex cos(Builder& b, Complex z) { return cosh(b, times_i(z)); }

Complex tan(Builder& b, Complex z) { return over_i(tanh(b, times_i(z))); }

Complex sigmoid(Builder& b, Complex z) {
  const Complex decay = exp(b, {-z.real, -z.imaginary});
  return reciprocal(b, {decay.real + 1, decay.imaginary});
}

}  // namespace tensorferry::lowering::complex_math

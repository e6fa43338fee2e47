#include "import/stablehlo/expansions.h"

#include <initializer_list>

namespace tensorferry::stablehlo {
namespace {

std::optional<Dim> single_size(Value x) {
  const auto known = is_index(x.dtype()) ? known_dims(x) : std::nullopt;
  return known && known->size() == 1 ? std::optional(known->front()) : std::nullopt;
}

/// The operand of `x != number`, or a null Value.
Value compared_with(Value condition, double number) {
  if (!condition.is(Op::kNot) || !condition.input(0).is(Op::kEqual)) return {};
  const Value equal = condition.input(0);
  return equal.input(1).single_number() == number ? equal.input(0) : Value();
}

/// Whether these are `sign(a) != 1` and `r != 0` for sizes with 0 <= r <= a.
bool exclude_each_other(Value first, Value second) {
  const Value sign = compared_with(first, 1);
  const Value rest = compared_with(second, 0);
  if (!sign || !rest || !sign.is(Op::kSign)) return false;
  const auto a = single_size(sign.input(0));
  const auto r = single_size(rest);
  return a && r && always_le(0, *r) && always_le(*r, *a);
}

/// Unless `truncated` is a quotient or a remainder that the rest floors, a null Value.
Value floored(Builder& b, Value condition, Value corrected, Value truncated) {
  if (!is_integer(truncated.dtype()) || !(truncated.is(Op::kDiv) || truncated.is(Op::kRem))) {
    return {};
  }
  const Value x = truncated.input(0);
  const Value y = truncated.input(1);
  const Value rest = b.apply(Op::kRem, x, y);
  const Value is_inexact = b.not_equal(rest, 0);
  if (truncated.is(Op::kDiv)) {
    const Value signs_differ = b.not_equal(sign(b, x), sign(b, y));
    const bool matches = condition == (signs_differ & is_inexact) && corrected == truncated - 1;
    return matches ? b.apply(Op::kFloorDiv, x, y) : Value();
  }
  const Value signs_differ = b.not_equal(b.less(rest, 0), b.less(y, 0));
  const bool matches = condition == (signs_differ & is_inexact) && corrected == rest + y;
  return matches ? b.apply(Op::kFloorMod, x, y) : Value();
}

/// The highest power comes first.
Value polynomial_in(Value x, std::initializer_list<double> coefficients) {
  const double* next = coefficients.begin();
  Value sum = *next * x;
  while (++next != coefficients.end() - 1) sum = (sum + *next) * x;
  return sum + *next;
}

/// CHLO's formula for float32, after Cephes: for an `x` below 1 in magnitude, and for any other.
Value erfc_of_small(Value x) {
  return 1 - x * polynomial_in(x * x, {7.85386146e-5, -8.0101937e-4, 0.00518832775, -0.0268538129,
                                       0.112835854, -0.37612626, 1.12837911});
}

Value erfc_of_large(Builder& b, Value x) {
  const Value magnitude = b.apply(Op::kAbs, x);
  const Value exponent = -(x * x);
  const Value near =
      polynomial_in(1 / (x * x), {2.326820e-2, -0.138703942, 0.368742466, -0.582473278, 0.621000468,
                                  -0.494451523, 0.3404880, -0.274112701, 0.563825965});
  const Value far =
      polynomial_in(1 / (x * x), {-10.477664, 12.97720, -7.49551868, 2.92101908, -1.01526523,
                                  0.42184633, -0.282076746, 0.564189494});
  const Value decay = b.apply(Op::kExp, exponent);
  const Value scale = decay * (1 / magnitude);
  const Value tail = scale * b.select(b.less(magnitude, 2), near, far);
  const Value flushed = b.select(b.less(exponent, -88.7228394), 0, tail);
  const Value is_negative = b.less(x, 0);
  return b.select(is_negative, 2 - flushed, flushed);
}

/// A null Value unless these are the two halves of that formula.
Value whole_erfc(Builder& b, Value condition, Value then, Value otherwise) {
  if (!condition.is(Op::kLess) || !condition.input(0).is(Op::kAbs) || !then.is(Op::kSub) ||
      condition.input(0).dtype() != DType::kF32 || condition.input(1).single_number() != 1.0) {
    return {};
  }
  const Value x = condition.input(0).input(0);
  const bool matches = then == erfc_of_small(x) && otherwise == erfc_of_large(b, x);
  return matches ? b.apply(Op::kErfc, x) : Value();
}

}  // namespace

Value select_or_expanded(Builder& b, Value condition, Value then, Value otherwise) {
  for (const auto recognise : {floored, whole_erfc}) {
    if (const Value whole = recognise(b, condition, then, otherwise)) return whole;
  }
  return b.select(condition, then, otherwise);
}

Value logical_and(Builder& b, Value x, Value y) {
  const bool is_false =
      x.single_number() == 0.0 || y.single_number() == 0.0 || exclude_each_other(x, y);
  return is_false ? b.scalar(DType::kBool, 0) : x & y;
}

Value sign(Builder& b, Value x) {
  const auto size = single_size(x);
  return size && always_lt(0, *size) ? b.full(x.dtype(), x.shape(), 1) : b.apply(Op::kSign, x);
}

}  // namespace tensorferry::stablehlo

#include "import/keras/functions/complex_parts.h"

#include <numbers>

#include "import/lowering/arithmetic.h"

namespace tensorferry::keras {
namespace {

/// The imaginary part of a real tensor is a null Value.
Complex parts_of(const Invocation& call) {
  const Operand x = call[0].operand();
  return {x.any_part(), x.kind == Operand::Kind::kComplex ? x.parts[1] : Value()};
}

}  // namespace

Value real_part(Builder& /*b*/, const Invocation& call) { return parts_of(call).real; }

Value imaginary_part(Builder& b, const Invocation& call) {
  const Complex z = parts_of(call);
  return z.imaginary ? z.imaginary : lowering::zeros_like(b, z.real);
}

Value absolute_value(Builder& b, const Invocation& call) {
  const Complex z = parts_of(call);
  if (z.imaginary) return lowering::magnitude(b, z);
  const bool has_sign = !is_unsigned(z.real.dtype()) && z.real.dtype() != DType::kBool;
  return has_sign ? b.apply(Op::kAbs, z.real) : z.real;
}

Value phase_angle(Builder& b, const Invocation& call) {
  const Complex z = parts_of(call);
  if (z.imaginary) return b.apply(Op::kAtan2, z.imaginary, z.real);
  const Value x = is_float(z.real.dtype()) ? z.real : b.cast(z.real, DType::kF32);
  return b.cast(b.less(x, 0), x.dtype()) * std::numbers::pi;
}

Operand complex_conjugate(Builder& /*b*/, const Invocation& call) {
  const Complex z = parts_of(call);
  return z.imaginary ? as_operand(conjugate(z)) : z.real;
}

}  // namespace tensorferry::keras

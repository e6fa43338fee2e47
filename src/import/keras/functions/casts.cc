#include "import/keras/functions/casts.h"

#include <algorithm>
#include <cmath>

#include "import/lowering/arithmetic.h"
#include "ir/arithmetic.h"
#include "ir/extremes.h"

namespace tensorferry::keras {
namespace {

/// The lowest and the highest finite number of `dtype` that is also one of `held_in`.
std::pair<double, double> finite_range(Builder& b, DType dtype, DType held_in) {
  if (dtype == DType::kBool) return {0, 1};
  if (is_float(dtype)) {
    const double lowest = lowest_finite_value(b, dtype).constant()->reals().front();
    return {lowest, -lowest};
  }
  const int bits = static_cast<int>(bit_width_of(dtype)) - (is_unsigned(dtype) ? 0 : 1);
  const int digits = held_in == DType::kF32    ? 24
                     : held_in == DType::kF16  ? 11
                     : held_in == DType::kBF16 ? 8
                                               : 53;
  const double end = std::ldexp(1, bits);
  return {is_unsigned(dtype) ? 0 : -end, end - std::ldexp(1, std::max(bits - digits, 0))};
}

}  // namespace

Value saturating_cast(Builder& b, Value x, DType dtype) {
  const auto [own_lowest, own_highest] = finite_range(b, x.dtype(), x.dtype());
  const auto [lowest, highest] = finite_range(b, dtype, x.dtype());
  if (is_float(x.dtype()) || own_lowest < lowest) x = b.max(x, std::max(own_lowest, lowest));
  if (is_float(x.dtype())) return b.cast(b.min(x, std::min(own_highest, highest)), dtype);
  if (own_highest <= highest) return b.cast(x, dtype);
  // A double lacks the last digits of the highest int64.
  const Value end = is_integer(dtype) ? extreme_value(b, dtype, true) : b.scalar(dtype, highest);
  return b.cast(b.min(x, b.cast(end, x.dtype())), dtype);
}

Operand cast_parameter(Builder& b, const Invocation& call) {
  const Operand x = call[0].operand();
  Operand y = call["dtype"].is_none() ? x : lowering::cast(b, x, call["dtype"].type());
  // Where there is nothing to do, the result is the very same tensor, which has its mask.
  if (call[0].is_tensor() && y == x) call.layer().set_mask(call.layer().passed_mask());
  return y;
}

Value saturate_parameter(Builder& b, const Invocation& call) {
  return saturating_cast(b, call.input(), call["dtype"].dtype());
}

}  // namespace tensorferry::keras

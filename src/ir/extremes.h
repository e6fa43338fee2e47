#pragma once

#include <cmath>
#include <limits>

#include "ir/builder.h"
#include "support/errors.h"

namespace tensorferry {

// The ends of each dtype's range.

/// The value that no other is above: infinity for floats. It is -1 for uint64, which wraps to it.
inline Tensor highest_of(DType dtype) {
  if (is_float(dtype)) return Tensor::of_reals(dtype, {}, {HUGE_VAL});
  require(dtype != DType::kString, "a string is used as a number");
  const int64_t signed_highest = INT64_MAX >> (64 - 8 * size_of(dtype));
  return Tensor::of_ints(dtype, {}, {is_unsigned(dtype) ? -1 : signed_highest});
}

inline Tensor lowest_of(DType dtype) {
  if (is_float(dtype)) return Tensor::of_reals(dtype, {}, {-HUGE_VAL});
  return Tensor::of_ints(dtype, {}, {dtype == DType::kBool ? 0 : ~highest_of(dtype).ints()[0]});
}

/// What kReduceMin or kReduceMax gives for no elements.
inline Tensor extreme_of_nothing(Op op, DType dtype) {
  return op == Op::kReduceMin ? highest_of(dtype) : lowest_of(dtype);
}

/// The same, but also for kReduceSum and kReduceProd.
inline Tensor reduction_of_nothing(Op op, DType dtype) {
  if (op == Op::kReduceMin || op == Op::kReduceMax) return extreme_of_nothing(op, dtype);
  return Tensor::of_ints(dtype, {}, {op == Op::kReduceProd ? 1 : 0});
}

inline Value extreme_value(Builder& b, DType dtype, bool highest) {
  return b.constant(highest ? highest_of(dtype) : lowest_of(dtype));
}

/// For floats, the lowest that is not infinite.
inline Value lowest_finite_value(Builder& b, DType dtype) {
  if (dtype == DType::kF16) return b.scalar(dtype, -0x1.ffcp15);
  if (dtype == DType::kBF16) return b.scalar(dtype, -0x1.fep127);
  if (dtype == DType::kF32) return b.scalar(dtype, double{std::numeric_limits<float>::lowest()});
  if (dtype == DType::kF64) return b.scalar(dtype, std::numeric_limits<double>::lowest());
  return extreme_value(b, dtype, false);
}

}  // namespace tensorferry

#pragma once

#include <cmath>

#include "ir/builder.h"

// Facts about number types, and small formulas that several ops share.
namespace tensorferry {

inline int64_t bit_width_of(DType dtype) { return 8 * static_cast<int64_t>(size_of(dtype)); }

/// The value that no other is above: infinity for floats. It is -1 for uint64, which wraps to it.
inline Tensor highest_of(DType dtype) {
  if (is_float(dtype)) return Tensor::of_reals(dtype, {}, {HUGE_VAL});
  const int64_t signed_highest = INT64_MAX >> (64 - bit_width_of(dtype));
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

/// True for -0.0 too.
inline Value has_sign_bit(Builder& b, Value x) { return b.less(x + 1 / x, 0); }

inline Value round_towards_zero(Builder& b, Value x) {
  return b.apply(Op::kSign, x) * b.apply(Op::kFloor, b.apply(Op::kAbs, x));
}

/// 2 to the power of 0, step, 2 * step, ... below `end`. The top bit wraps round.
inline Value powers_of_two(Builder& b, DType dtype, int64_t end, int64_t step = 1) {
  Ints powers;
  for (int64_t bit = 0; bit < end; bit += step) {
    powers.push_back(static_cast<int64_t>(uint64_t{1} << bit));
  }
  return b.constant(Tensor::of_ints(dtype, {std::ssize(powers)}, powers));
}

/// The low `total` bits of integers as int64 groups of `width`, lowest first, on a new last axis.
inline Value split_bits(Builder& b, Value x, int64_t total, int64_t width) {
  const Value bits = b.unsqueeze(b.cast(x, DType::kU64), -1);
  const Value shifted = bits / powers_of_two(b, DType::kU64, total, width);
  return b.cast(b.apply(Op::kFloorMod, shifted, int64_t{1} << width), DType::kI64);
}

/// The reverse of split_bits.
inline Value join_bits(Builder& b, Value groups, int64_t total, int64_t width) {
  return b.reduce(Op::kReduceSum, groups * powers_of_two(b, DType::kI64, total, width), {-1});
}

}  // namespace tensorferry

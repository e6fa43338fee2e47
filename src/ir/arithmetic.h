#pragma once

#include "ir/builder.h"

// Small formulas for signs and bits that several ops share.
namespace tensorferry {

inline int64_t bit_width_of(DType dtype) { return 8 * static_cast<int64_t>(size_of(dtype)); }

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

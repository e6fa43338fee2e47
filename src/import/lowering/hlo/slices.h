#pragma once

#include "ir/builder.h"

// Reading and writing one block of a tensor, and padding.
namespace tensorferry::lowering::hlo {

/// Integers as int32 or int64. Those too large for int64 stay far out of range.
Value as_indices(Builder& b, Value integers);
/// The nearest indices from 0 to `last`.
Value clamped(Builder& b, Value indices, Dim last);
/// Whether each element of `x` is known to be its own place along `axis`.
bool counts_along(Value x, int64_t axis);

/// The scalars in a vector that has one for each axis.
Values starts_in(Builder& b, Value vector, int64_t rank);
/// `starts` has a scalar for each axis. They are clamped so that the block lies inside `x`.
Value dynamic_slice(Builder& b, Value x, const Values& starts, const Dims& sizes);
Value dynamic_update_slice(Builder& b, Value x, Value update, const Values& starts);

/// What an axis gets before, after and between its elements. A negative margin cuts.
struct Padding {
  Dim low = 0;
  Dim high = 0;
  Dim interior = 0;
};
Value pad(Builder& b, Value x, const std::vector<Padding>& padding, const Arg& filler);
/// From a list of each amount.
std::vector<Padding> padding_from(const Dims& low, const Dims& high, const Dims& interior);

}  // namespace tensorferry::lowering::hlo

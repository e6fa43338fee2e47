#pragma once

#include "ir/builder.h"

// Ops on the grid of values that a float can have.
namespace tensorferry::lowering {

/// Rounds `x`, half to even, to a format with these widths. That format has no subnormal numbers,
/// unless its exponent is as wide as that of `x`.
Value reduce_precision(Builder& b, Value x, int64_t exponent_bits, int64_t mantissa_bits);

/// The neighbour of `x` on the side of `target`.
Value next_after(Builder& b, Value x, Value target);

}  // namespace tensorferry::lowering

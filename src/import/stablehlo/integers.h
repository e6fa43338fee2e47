#pragma once

#include "ir/builder.h"

// StableHLO's integer arithmetic. Where its specification leaves a result open, XLA's is taken.
namespace tensorferry::stablehlo {

/// x / 0 has all bits set, and x % 0 is x. Floats are divided as they are.
Value quotient(Builder& b, Value x, Value y);
Value remainder(Builder& b, Value x, Value y);
/// Of floats too. A negative power of an integer is truncated.
Value power(Builder& b, Value x, Value y);
/// Of floats too.
Value sign(Builder& b, Value x);

/// An amount that is negative, or not below the width, shifts all bits out.
Value shift_left(Builder& b, Value x, Value amount);
Value shift_right_logical(Builder& b, Value x, Value amount);
Value shift_right_arithmetic(Builder& b, Value x, Value amount);
Value count_ones(Builder& b, Value x);
Value count_leading_zeros(Builder& b, Value x);

/// A float outside the range becomes the nearest integer, and NaN becomes 0.
Value saturating_cast(Builder& b, Value x, DType dtype);

// JAX spells `//` and `%` with truncation and a correction. These two see through that, so that a
// size such as (h - 1) // 2 stays a Dim.

/// The result may be compact: smaller than the operands, to whose shape it broadcasts.
Value logical_and(Builder& b, Value x, Value y);
Value select(Builder& b, Value condition, Value then, Value otherwise);

}  // namespace tensorferry::stablehlo

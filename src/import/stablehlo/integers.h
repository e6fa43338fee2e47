#pragma once

#include "ir/builder.h"

// StableHLO's integer arithmetic. Where its specification leaves a result open, XLA's is taken.
namespace tensorferry::stablehlo {

/// x / 0 has all bits set, and x % 0 is x. Floats are divided as they are.
Value quotient(Builder& b, Value x, Value y);
Value remainder(Builder& b, Value x, Value y);
/// Of floats too. A negative power of an integer is truncated.
Value power(Builder& b, Value x, Value y);

/// An amount that is negative, or not below the width, shifts all bits out.
Value shift_left(Builder& b, Value x, Value amount);
Value shift_right_logical(Builder& b, Value x, Value amount);
Value shift_right_arithmetic(Builder& b, Value x, Value amount);
Value count_ones(Builder& b, Value x);
Value count_leading_zeros(Builder& b, Value x);

/// A float outside the range becomes the nearest integer, and NaN becomes 0.
Value saturating_cast(Builder& b, Value x, DType dtype);

}  // namespace tensorferry::stablehlo

#pragma once

#include "ir/builder.h"

// JAX writes some functions out as formulas that end in a select. Equal nodes are shared, so to
// recognise one it is enough to build it again and compare.
namespace tensorferry::stablehlo {

/// The select, or the one op that it is the end of: `//`, `%` or erfc. That keeps a size such as
/// (h - 1) // 2 a Dim, and lets GELU be found.
Value select_or_expanded(Builder& b, Value condition, Value then, Value otherwise);

/// `x & y`, which may be compact: smaller than they are. For sizes that are not negative, it sees
/// that the correction in `//` never applies.
Value logical_and(Builder& b, Value x, Value y);

/// Of a size that is known to be positive, it is the constant 1.
Value sign(Builder& b, Value x);

}  // namespace tensorferry::stablehlo

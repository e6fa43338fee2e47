#pragma once

#include "import/lowering/hlo/computation.h"

// Sorting by any comparator. It is always stable.
namespace tensorferry::lowering::hlo {

/// Integers that compare as these floats do in IEEE 754's total order: -NaN, -inf, ..., -0, 0, ...,
/// inf, NaN. A sort knows this form. Other dtypes stay as they are.
Value total_order_key(Builder& b, Value x);

/// Sorts the `inputs` together, and keeps the first `count` along the axis, or all. The comparator
/// gets two elements of each input in turn, and tells whether the first come before the second.
Operands sort(Builder& b, const Operands& inputs, int64_t axis, const Computation& comparator,
              std::optional<Dim> count = {});

/// The `k` greatest along the last axis, in the total order, and their int64 places. Every NaN
/// counts as positive.
Values top_k(Builder& b, Value x, Dim k);

}  // namespace tensorferry::lowering::hlo

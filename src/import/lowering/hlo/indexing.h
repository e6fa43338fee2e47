#pragma once

#include "import/lowering/hlo/computation.h"
#include "import/lowering/hlo/placement.h"

// Reading and writing slices at a list of places.
namespace tensorferry::lowering::hlo {

/// `sizes` are those of a slice along each axis of `x`. Starts are clamped so that it lies inside.
Value gather(Builder& b, Value x, Value indices, const SliceAxes& axes, const Dims& sizes);

/// The computation gets what is there and the updates, which come in their order. As in XLA, a
/// slice that does not lie wholly inside is dropped.
Operands scatter(Builder& b, const Operands& inputs, Value indices, const Operands& updates,
                 const SliceAxes& axes, const Computation& computation);

/// Updates for rows along the first axis. Those that are not `valid` are dropped, but their rows
/// too are in range, if any is.
struct RowUpdates {
  Value rows;
  Value valid;
  Values updates;
};
Values update_rows(Builder& b, Values targets, const RowUpdates& list, const ScalarFunction& join);

}  // namespace tensorferry::lowering::hlo

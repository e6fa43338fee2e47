#pragma once

#include "import/tf/source_node.h"

// The gradient of a broadcast: BroadcastGradientArgs lists the axes along which an operand may have
// been stretched, and a Sum adds up along them. With open sizes, only the run tells which they are.
namespace tensorferry::tf {

/// For each of two shapes, the vector of its axes of size 1, unless the shapes are equal. If a
/// vector is not constant, the shapes follow it as further parts of its operand.
Operands stretched_axes(Builder& b, const Dims& first, const Dims& second, DType dtype);

/// If `axes` has those shapes, the sum of `x` along them, with its rank kept. Otherwise it is a
/// null Value. An axis costs nothing if it can only be summed when its size is 1.
Value sum_stretched_axes(Builder& b, Value x, const Operand& axes);

}  // namespace tensorferry::tf

#pragma once

#include "import/tf/source_node.h"

namespace tensorferry::tf {

/// The elements first, first + step, ... of one axis, `count` in all. The step may be negative.
struct AxisRange {
  Dim first;
  Dim count;
  Dim step = 1;
};

/// What a StridedSlice node's operands and masks select.
struct StridedSelection {
  std::vector<AxisRange> ranges;  // One for each axis of the input.
  Dims shape;                     // With new axes added and indexed ones removed.
};

/// Begin, end and strides are the node's operands 1 to 3.
StridedSelection strided_selection(const SourceNode& node, const Dims& input_shape);

Value take_selection(Builder& b, Value x, const StridedSelection& selection);

/// The adjoint: a tensor of `shape` with `values` in the selected places, and zeros elsewhere.
Value spread_selection(Builder& b, Value values, const StridedSelection& selection,
                       const Dims& shape);

}  // namespace tensorferry::tf

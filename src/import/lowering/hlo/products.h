#pragma once

#include "import/common/operand.h"
#include "import/lowering/hlo/sliding.h"

// Matrix products and convolutions, with their axes in any order. Both operands are complex or
// neither is, and `dtype` is that of the result or of its parts.
namespace tensorferry::lowering::hlo {

/// Axes of the two operands, in pairs. The result has the batch, and then the other axes of each.
struct DotAxes {
  Ints left_contracted;
  Ints right_contracted;
  Ints left_batch;
  Ints right_batch;
};
Operand dot_general(Builder& b, const Operand& x, const Operand& y, const DotAxes& axes,
                    DType dtype);

struct Convolution {
  Ints input_axes;   // Batch, space, channels.
  Ints filter_axes;  // Space, input channels, output channels.
  Ints output_axes;  // Batch, space, channels.
  /// Its sizes are left out, as the filter has them.
  WindowLists window;
  /// The spatial axes, counted from 0, along which the filter is mirrored.
  Ints reversed;
  int64_t feature_groups = 1;
  int64_t batch_groups = 1;
};
Operand convolution(Builder& b, const Operand& x, const Operand& filter,
                    const Convolution& settings, DType dtype);

}  // namespace tensorferry::lowering::hlo

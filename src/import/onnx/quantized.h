#pragma once

#include "import/onnx/source_node.h"

// Quantized operands and results. Constant scales give the IR's quantize and dequantize, round
// which a target finds its integer kernels again. Others are plain arithmetic.
namespace tensorferry::onnx {

/// real = scale * (integer - zero point).
struct LinearScale {
  /// One, one for each index along `axis`, or with a `block` as many axes as the tensor has.
  Value scale;
  /// Null for 0.
  Value zero_point;
  int64_t axis = 0;
  /// How many neighbours along `axis` share a scale.
  int64_t block = 0;

  /// The operands at `position` and after it.
  static LinearScale at(const SourceNode& node, int64_t position, int64_t axis = 0);

  /// float32.
  [[nodiscard]] Value reals(Builder& b, Value integers) const;
  /// Rounds half to even, and saturates.
  [[nodiscard]] Value integers(Builder& b, Value reals, DType dtype) const;
  /// The same as float32, and within these ends. It divides in the dtype of `reals`.
  [[nodiscard]] Value steps(Builder& b, Value reals, int64_t lowest, int64_t highest) const;
};

/// The operand at `position` as float32, by the scale and zero point that follow it.
Value dequantized_input(const SourceNode& node, int64_t position, int64_t axis = 0);

/// DynamicQuantizeLinear: the scale that spreads `x` and 0 over uint8.
LinearScale fitted_scale(Builder& b, Value x);

}  // namespace tensorferry::onnx

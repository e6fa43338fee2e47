#pragma once

#include "ir/builder.h"

// Integers that stand for reals. A quantized op is quantize(op(dequantize(x)...)), and small
// weights are dequantize(constant), which is not folded. A target with integer kernels finds them
// again.
//
// The builder keeps both ops next to the arithmetic: an op that only moves a dequantized value
// moves its integers instead, and quantize goes before a reshape or a transpose.
namespace tensorferry {

/// real = scale * (integer - zero point). Without scales, it describes float16 storage.
struct Quantization {
  /// One for the whole tensor, or one for each index along `axis`. They are rounded to float32.
  Reals scales;
  /// As many as there are scales; or one for all, or none for 0.
  Ints zero_points;
  int64_t axis = 0;
  /// For weights: the op that uses them may round its float operand to 8 bits too, as TFLite's
  /// hybrid kernels do. Otherwise it computes in float32 on every target.
  bool hybrid = false;

  [[nodiscard]] bool is_per_axis() const { return scales.size() > 1; }
  bool operator==(const Quantization&) const = default;
};

/// Whether every zero point is 0.
bool is_symmetric(const Quantization& q);

/// For the int8 that stands for the same reals as a uint8 does with `q`, and the reverse.
Quantization as_signed(Quantization q);
Quantization as_unsigned(Quantization q);

Value quantize(Builder& b, Value x, const Quantization& q, DType dtype);

Value dequantize(Builder& b, Value x, const Quantization& q = {});

/// Of a kQuantize or kDequantize node. It has a zero point for each scale.
Quantization quantization_of(const Node& node);

/// "its int8 q stands for 0.5 * (q + 3)".
std::string meaning_of(const Quantization& q, DType dtype);

/// The lowest and the highest integer of a dtype.
std::pair<int64_t, int64_t> integer_range(DType dtype);

/// The integer of `dtype` that `real` becomes, with the first scale of `q`.
int64_t quantized_number(double real, const Quantization& q, DType dtype);

/// The scales or zero points of `x`, shaped to broadcast against it.
Ints parameter_shape(const Quantization& q, Value x);

/// Whether `x` is a constant, or a dequantized one.
bool is_weights(Value x);

/// A dequantized constant as a constant of floats. Any other value comes back as it is.
Value as_float_weights(Builder& b, Value x);

/// An elementwise op of dequantized bytes, looked up among its results for all 256 integers.
Value tabulated(Builder& b, Op op, Value reals, const Attrs& attrs);

/// Whether each element of the node's results is a copy of one of its data operands'.
bool only_copies(const Node& node);

/// For the builder: a node that moves dequantized values, as one that moves their integers.
/// Nothing for any other node.
Values move_integers(Builder& b, const Node& node);

}  // namespace tensorferry

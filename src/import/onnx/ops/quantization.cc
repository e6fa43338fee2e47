// Quantizing, and the ops on quantized tensors, with those that ONNX Runtime's quantizer writes.
#include "import/onnx/operands.h"
#include "import/onnx/products.h"
#include "import/onnx/quantized.h"
#include "import/onnx/registry.h"
#include "import/onnx/windows.h"
#include "ir/axes.h"

namespace tensorferry::onnx {
namespace {

LinearScale stated_scale(const SourceNode& node) {
  LinearScale linear = LinearScale::at(node, 1, node.integer("axis", 1));
  linear.block = node.integer("block_size", 0);
  return linear;
}

Operand quantize_linear(Builder& b, const SourceNode& node) {
  const LinearScale linear = stated_scale(node);
  const Value x = b.cast(node.input(0), node.dtype("precision", linear.scale.dtype()));
  ElementType type = element_type_coded(node.integer("output_dtype", 0));
  if (!type.is_known()) type = DType::kU8;
  if (linear.zero_point) {
    const Operand& zero = node.operand(2);
    type = narrow_type_of(zero) ? ElementType(zero.name) : zero.type();
  }
  const auto narrow = narrow_integers_named(type.name);
  if (!narrow) return linear.integers(b, x, type.dtype());
  const Value steps = linear.steps(b, x, narrow->lowest(), narrow->highest());
  return narrow_operand(b.cast(steps, narrow->held()), type.name);
}

Value dequantize_linear(Builder& b, const SourceNode& node) {
  const LinearScale linear = stated_scale(node);
  return b.cast(linear.reals(b, node.input(0)), node.dtype("output_dtype", linear.scale.dtype()));
}

Values dynamic_quantize_linear(Builder& b, const SourceNode& node) {
  const LinearScale linear = fitted_scale(b, node.input(0));
  return {linear.integers(b, node.input(0), DType::kU8), linear.scale, linear.zero_point};
}

/// By the scale at `position`. Without a zero point, the dtype is that of the first operand.
Value requantized(Builder& b, const SourceNode& node, Value reals, int64_t position) {
  const LinearScale linear = LinearScale::at(node, position);
  return linear.integers(b, reals, (linear.zero_point ? linear.zero_point : node.input(0)).dtype());
}

/// The optional operand at `position`, which is in the scale of the sums of operands 0 and 3.
Value bias_of_sums(Builder& b, const SourceNode& node, int64_t position) {
  if (!node.has_input(position)) return {};
  const Value scale = b.flatten(node.input(1) * node.input(4));
  return LinearScale{.scale = scale, .axis = -1}.reals(b, node.input(position));
}

Value quantized_conv(Builder& b, const SourceNode& node) {
  const Value x = dequantized_input(node, 0);
  const Value filter = dequantized_input(node, 3);
  return requantized(b, node, convolve(b, node, x, filter, bias_of_sums(b, node, 8)), 6);
}

Value quantized_matmul(Builder& b, const SourceNode& node) {
  const Value x = dequantized_input(node, 0, -2);
  return requantized(b, node, matrix_product(b, x, dequantized_input(node, 3, -1)), 6);
}

/// Without a scale for it, the result stays float32.
Value quantized_gemm(Builder& b, const SourceNode& node) {
  const Value x = dequantized_input(node, 0);
  const Value y = dequantized_input(node, 3, node.flag("transB") ? 0 : 1);
  Value sums = general_product(b, node, x, y, {});
  if (const Value bias = bias_of_sums(b, node, 6)) sums = sums + bias * node.real("alpha", 1);
  return node.has_input(7) ? requantized(b, node, sums, 7) : sums;
}

auto quantized_binary(Op op) {
  return [op](Builder& b, const SourceNode& node) {
    const Value x = dequantized_input(node, 0);
    return requantized(b, node, b.apply(op, x, dequantized_input(node, 3)), 6);
  };
}

auto quantized_unary(Value (*compute)(Builder&, const SourceNode&, Value)) {
  return [compute](Builder& b, const SourceNode& node) {
    return requantized(b, node, compute(b, node, dequantized_input(node, 0)), 3);
  };
}

Value sigmoid_of_reals(Builder& b, const SourceNode& /*node*/, Value x) {
  return b.apply(Op::kSigmoid, x);
}

Value leaky_relu_of_reals(Builder& b, const SourceNode& node, Value x) {
  return b.make(Op::kLeakyRelu, {x}, LeakyReluAttrs{node.real("alpha", 0.01)});
}

Value softmax_of_reals(Builder& b, const SourceNode& node, Value x) {
  const int64_t axis = normalize_axis(node.integer("axis", -1), x.rank());
  const int64_t end = node.integer("opset") < 13 ? x.rank() : axis + 1;
  const Value joined = b.reshape_axes(x, axis, end - axis, {product(part(x.shape(), axis, end))});
  return b.reshape(b.softmax(joined, axis), x.shape());
}

template <bool kIsGlobal>
Value average_of_reals(Builder& b, const SourceNode& node, Value x) {
  const int64_t channels = node.flag("channels_last") ? -1 : 1;
  const Value images = b.move_axis(x, channels, -1);
  const Value means = kIsGlobal
                          ? b.reduce(Op::kReduceMean, images, axis_range(1, x.rank() - 1), true)
                          : average_windows(b, node, images);
  return b.move_axis(means, -1, channels);
}

Value quantized_concat(Builder& b, const SourceNode& node) {
  const LinearScale linear = LinearScale::at(node, 0);
  Values parts;
  for (int64_t position = 2; position < node.input_count(); position += 3) {
    parts.push_back(linear.integers(b, dequantized_input(node, position), node.input(1).dtype()));
  }
  return b.concat(parts, node.integer("axis"));
}

Value quantized_where(Builder& b, const SourceNode& node) {
  const Value x = dequantized_input(node, 1);
  return requantized(b, node, b.select(node.input(0), x, dequantized_input(node, 4)), 7);
}

}  // namespace

void register_quantization(Registry& ops) {
  // Only floats of 8 bits can fail to saturate.
  const OpTraits linear{.harmless = {"saturate"}, .takes_narrow = true};
  ops.add("QuantizeLinear", quantize_linear, linear);
  ops.add("DequantizeLinear", dequantize_linear, linear);
  ops.add("DynamicQuantizeLinear", dynamic_quantize_linear);
  ops.add("QLinearConv", quantized_conv);
  ops.add("QLinearMatMul", quantized_matmul);
  ops.add("com.microsoft.QuantizeLinear", quantize_linear, linear);
  ops.add("com.microsoft.DequantizeLinear", dequantize_linear, linear);
  ops.add("com.microsoft.QGemm", quantized_gemm);
  ops.add("com.microsoft.QLinearAdd", quantized_binary(Op::kAdd));
  ops.add("com.microsoft.QLinearMul", quantized_binary(Op::kMul));
  ops.add("com.microsoft.QLinearSigmoid", quantized_unary(sigmoid_of_reals));
  ops.add("com.microsoft.QLinearLeakyRelu", quantized_unary(leaky_relu_of_reals));
  ops.add("com.microsoft.QLinearSoftmax", quantized_unary(softmax_of_reals));
  ops.add("com.microsoft.QLinearAveragePool", quantized_unary(average_of_reals<false>));
  ops.add("com.microsoft.QLinearGlobalAveragePool", quantized_unary(average_of_reals<true>));
  ops.add("com.microsoft.QLinearConcat", quantized_concat);
  ops.add("com.microsoft.QLinearWhere", quantized_where);
}

}  // namespace tensorferry::onnx

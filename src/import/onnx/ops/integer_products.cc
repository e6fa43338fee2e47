// Products of bytes, as dynamic quantization writes them. Few runtimes have kernels that give their
// int32 sums, so they are summed in float32, in runs that are too short to round.
#include "import/onnx/products.h"
#include "import/onnx/quantized.h"
#include "import/onnx/registry.h"
#include "import/onnx/windows.h"
#include "ir/families/quantization.h"

namespace tensorferry::onnx {
namespace {

/// An operand less the optional zero point two places on, as float32. Weights stay bytes.
Value centred(Builder& b, const SourceNode& node, int64_t position, int64_t axis) {
  const Value bytes = node.input(position);
  const Value zero = node.optional_input(position + 2);
  require(size_of(bytes.dtype()) == 1 && (!zero || zero.dtype() == bytes.dtype()),
          "it takes int8 and uint8, with zero points of the same");
  return LinearScale{b.scalar(DType::kF32, 1), zero, axis}.reals(b, bytes);
}

/// How many products with such weights float32 adds up exactly.
int64_t exact_terms(Value weights) {
  const bool is_small = weights.is(Op::kDequantize) && weights.input(0).dtype() == DType::kI8 &&
                        is_symmetric(quantization_of(*weights.node));
  return (int64_t{1} << 24) / (int64_t{255} * (is_small ? 128 : 255));
}

/// The int32 total of `sums(first, count)` over runs of `depth`, of at most `longest`.
Value add_runs(Builder& b, int64_t depth, int64_t longest,
               const std::function<Value(int64_t, int64_t)>& sums) {
  const int64_t length = ceil_div(depth, max(ceil_div(depth, longest), 1)).value();
  Value total = b.cast(sums(0, length), DType::kI32);
  for (int64_t first = length; first < depth; first += length) {
    total = total + b.cast(sums(first, std::min(length, depth - first)), DType::kI32);
  }
  return total;
}

Value matmul_integer(Builder& b, const SourceNode& node) {
  const Value x = centred(b, node, 0, -2);
  const Value y = centred(b, node, 1, -1);
  const int64_t inner = y.rank() == 1 ? 0 : -2;
  if (!y.dim(inner).is_constant()) {
    const Value rows = b.cast(x, DType::kI32);
    return matrix_product(b, rows, b.cast(y, DType::kI32));
  }
  require(!never_equal(x.dim(-1), y.dim(inner)), "cannot multiply shapes {} and {}",
          to_string(x.shape()), to_string(y.shape()));
  return add_runs(b, y.dim(inner).value(), exact_terms(y), [&](int64_t first, int64_t count) {
    const Value rows = b.slice_axis(x, -1, first, count);
    return matrix_product(b, rows, b.slice_axis(y, inner, first, count));
  });
}

Value conv_integer(Builder& b, const SourceNode& node) {
  const Value x = centred(b, node, 0, 1);
  const Value filter = centred(b, node, 1, 0);
  const Dim taps = max(product(to_dims(kernel_of(node, filter))), 1);
  const int64_t longest = floor_div(exact_terms(filter), taps).value();
  if (longest == 0 || !filter.dim(1).is_constant()) {
    const Value images = b.cast(x, DType::kI32);
    return convolve(b, node, images, b.cast(filter, DType::kI32), {});
  }
  const int64_t groups = node.integer("group", 1);
  const Value grouped = b.reshape_axes(b.move_axis(x, 1, -1), -1, 1, {groups, filter.dim(1)});
  return add_runs(b, filter.dim(1).value(), longest, [&](int64_t first, int64_t count) {
    const Value run =
        b.reshape_axes(b.slice_axis(grouped, -1, first, count), -2, 2, {Dim(groups) * count});
    const Value images = b.move_axis(run, -1, 1);
    return convolve(b, node, images, b.slice_axis(filter, 1, first, count), {});
  });
}

/// Real `x` times the weights in operand 1, by their scale and zero point, plus an optional bias.
Value scaled_product(Builder& b, const SourceNode& node, Value x, int64_t scale, int64_t zero) {
  const LinearScale linear{node.input(scale), node.optional_input(zero), -1};
  const Value sums =
      b.cast(matrix_product(b, x, linear.reals(b, node.input(1))), linear.scale.dtype());
  return node.has_input(zero + 1) ? sums + node.input(zero + 1) : sums;
}

Value matmul_integer_to_float(Builder& b, const SourceNode& node) {
  const LinearScale linear{node.input(2), node.optional_input(4), -2};
  return scaled_product(b, node, linear.reals(b, node.input(0)), 3, 5);
}

Value dynamic_quantize_matmul(Builder& b, const SourceNode& node) {
  const LinearScale linear = fitted_scale(b, node.input(0));
  return scaled_product(b, node, linear.reals(b, linear.integers(b, node.input(0), DType::kU8)), 2,
                        3);
}

}  // namespace

void register_integer_products(Registry& ops) {
  ops.add("MatMulInteger", matmul_integer);
  ops.add("ConvInteger", conv_integer);
  ops.add("com.microsoft.MatMulIntegerToFloat", matmul_integer_to_float);
  ops.add("com.microsoft.DynamicQuantizeMatMul", dynamic_quantize_matmul);
}

}  // namespace tensorferry::onnx

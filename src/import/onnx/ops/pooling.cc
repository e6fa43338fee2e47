#include "import/lowering/arithmetic.h"
#include "import/onnx/axes.h"
#include "import/onnx/registry.h"
#include "import/onnx/windows.h"
#include "ir/axes.h"
#include "ir/families/indexing.h"
#include "ir/families/quantization.h"
#include "ir/families/spatial.h"

namespace tensorferry::onnx {
namespace {

/// For each of the `maxima`, the first pixel of its window that has it, as a row-major number.
Value pixels_of_maxima(Builder& b, Value images, Value maxima, const Window& window) {
  const Dims sizes = spatial_sizes(images);
  const Dim pixels = product(sizes);
  const auto taps_of = [&](Value x) {
    return b.reshape_axes(b.patches(x, window), -1, 1, {tap_count(window), x.dim(-1)});
  };
  // They count down, so that the first is the largest, and the zeros of padding are the least.
  const Value marks =
      taps_of(b.reshape(pixels - b.iota(pixels, DType::kI32), chain({1}, sizes, {1})));
  const Value taps = taps_of(images);
  const Value is_maximum = ~b.less(taps, b.unsqueeze(maxima, -2));
  return pixels - b.reduce(Op::kReduceMax, b.select(is_maximum, marks, 0), {-2});
}

/// A target finds its integer kernel between a dequantize and a quantize.
Value window_maxima(Builder& b, Value images, const Window& window) {
  if (!images.is(Op::kQuantize)) return b.pool(Op::kMaxPool, images, window);
  const Quantization q = quantization_of(*images.node);
  return quantize(b, b.pool(Op::kMaxPool, dequantize(b, images, q), window), q, images.dtype());
}

Values max_pool(Builder& b, const SourceNode& node) {
  const Value images = channels_last(b, node.input(0));
  const Window window = pooling_window(node, images);
  const Value maxima = window_maxima(b, images, window);
  const bool is_column_major = node.flag("storage_order");
  if (!node.wants_output(1)) return {channels_first(b, maxima)};
  const Dims sizes = spatial_sizes(images);
  Value pixels = b.cast(pixels_of_maxima(b, images, maxima, window), DType::kI64);
  if (is_column_major) {
    pixels = ravel(b, b.reverse(unravel(b, pixels, sizes), {-1}), {sizes.rbegin(), sizes.rend()});
  }
  const Dims planes{images.dim(0), images.dim(-1)};
  const Value starts =
      b.reshape(b.iota(product(planes)) * product(sizes), chain(planes, Dims(sizes.size(), 1)));
  return {channels_first(b, maxima), channels_first(b, pixels) + starts};
}

Value max_unpool(Builder& b, const SourceNode& node) {
  const Value x = node.input(0);
  const Window window = explicit_window(node, node.integers("kernel_shape"));
  require(x.rank() == std::ssize(window) + 2, "the kernel does not fit {}", to_string(x.type()));
  Dims shape = x.shape();
  for (size_t i = 0; i < window.size(); ++i) {
    const WindowAxis& axis = window[i];
    shape[i + 2] = (shape[i + 2] - 1) * axis.stride + axis.extent() - axis.low - axis.high;
  }
  if (node.has_input(2)) shape = node.sizes(2);
  const Value places = b.reshape(node.input(1), {x.size()});
  const Value zeros = b.full(x.dtype(), {product(shape)}, 0);
  return b.reshape(scatter_rows(b, zeros, places, b.flatten(x), Combine::kReplace), shape);
}

Value average_pool(Builder& b, const SourceNode& node) {
  return channels_first(b, average_windows(b, node, channels_last(b, node.input(0))));
}

/// The p-norms of what `add_up` sums, which gets channels-last images.
Value p_norms(Builder& b, const SourceNode& node, const std::function<Value(Value)>& add_up) {
  const int64_t p = node.integer("p", 2);
  require(p > 0, "p is {}", p);
  const Value x = lowering::widened(b, channels_last(b, node.input(0)));
  const Value sums = add_up(p == 2 ? x * x : b.apply(Op::kPow, b.apply(Op::kAbs, x), p));
  const Value norms = p == 2 ? b.apply(Op::kSqrt, sums) : b.apply(Op::kPow, sums, 1.0 / p);
  return channels_first(b, b.cast(norms, node.input(0).dtype()));
}

Value lp_pool(Builder& b, const SourceNode& node) {
  return p_norms(b, node, [&](Value images) {
    const Window window = pooling_window(node, images);
    const Value padded = pad_for_window(b, images, window);
    return b.pool(Op::kAvgPool, padded, without_padding(window)) * tap_count(window);
  });
}

Value reduce_pixels(Builder& b, Op op, Value images) {
  return b.reduce(op, images, axis_range(1, images.rank() - 1), /*keep_dims=*/true);
}

auto global_pool(Op op) {
  return [op](Builder& b, const SourceNode& node) {
    return channels_first(b, reduce_pixels(b, op, channels_last(b, node.input(0))));
  };
}

Value global_lp_pool(Builder& b, const SourceNode& node) {
  return p_norms(b, node, [&](Value images) { return reduce_pixels(b, Op::kReduceSum, images); });
}

}  // namespace

void register_pooling(Registry& ops) {
  ops.add("MaxPool", max_pool);
  ops.add("MaxUnpool", max_unpool);
  ops.add("AveragePool", average_pool);
  ops.add("LpPool", lp_pool);
  ops.add("GlobalAveragePool", global_pool(Op::kReduceMean));
  ops.add("GlobalMaxPool", global_pool(Op::kReduceMax));
  ops.add("GlobalLpPool", global_lp_pool);
}

}  // namespace tensorferry::onnx

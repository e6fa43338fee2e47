#include "import/onnx/windows.h"

#include "import/onnx/axes.h"
#include "ir/axes.h"
#include "ir/families/spatial.h"

namespace tensorferry::onnx {
namespace {

/// Rounding up adds a last window if that starts before the end of the image.
Dim high_for_ceiling(WindowAxis axis, Dim size) {
  const Dim given = axis.high;
  axis.high = max(given, min(given + (axis.stride - 1), axis.extent() - 1));
  if (!size.is_constant()) return axis.high;
  return max(given, (axis.output_size(size) - 1) * axis.stride + axis.extent() - size - axis.low);
}

}  // namespace

Window explicit_window(const SourceNode& node, const Ints& kernel) {
  const int64_t count = std::ssize(kernel);
  const Ints strides = node.integers("strides", count, 1);
  const Ints rates = node.integers("dilations", count, 1);
  const Ints pads = node.integers("pads", 2 * count, 0);
  for (const int64_t setting : chain(kernel, strides, rates)) {
    require(0 < setting && setting <= INT32_MAX, "a kernel size, stride or dilation is {}",
            setting);
  }
  for (const int64_t pad : pads) require(0 <= pad && pad <= INT32_MAX, "a padding is {}", pad);
  Window window;
  for (int64_t i = 0; i < count; ++i) {
    window.push_back({kernel[i], strides[i], rates[i], pads[i], pads[count + i]});
  }
  return window;
}

Window window_over(const SourceNode& node, const Ints& kernel, const Dims& sizes) {
  require(!kernel.empty() && kernel.size() == sizes.size(), "a kernel of {} axes slides over {}",
          kernel.size(), sizes.size());
  Window window = explicit_window(node, kernel);
  const auto padding = node.choice("auto_pad", {"NOTSET", "", "VALID", "SAME_UPPER", "SAME_LOWER"});
  if (padding == "VALID") return without_padding(window);
  if (padding.starts_with("SAME")) window = same_padded(window, sizes);
  if (padding == "SAME_LOWER") {
    for (WindowAxis& axis : window) std::swap(axis.low, axis.high);
  }
  return window;
}

Ints kernel_of(const SourceNode& node, Value filter) {
  require(filter.rank() > 2, "the filter is {}", to_string(filter.type()));
  const Dims sizes = spatial_sizes(filter, /*channels_first=*/true);
  Ints stated = node.integers("kernel_shape");
  if (stated.empty()) return to_ints(sizes);
  require(std::ranges::equal(to_dims(stated), sizes, std::not_fn(never_equal)),
          "kernel_shape does not fit the filter, which is {}", to_string(filter.type()));
  return stated;
}

Value kernel_first(Builder& b, Value filter) {
  return b.transpose(filter, chain(axis_range(2, filter.rank()), {1, 0}));
}

Value convolve(Builder& b, const SourceNode& node, Value x, Value filter, Value bias) {
  const Value images = channels_last(b, x);
  const Window window = window_over(node, kernel_of(node, filter), spatial_sizes(images));
  const Value sums = b.conv(images, kernel_first(b, filter), window, node.integer("group", 1));
  return channels_first(b, bias ? sums + b.flatten(bias) : sums);
}

Window pooling_window(const SourceNode& node, Value images) {
  const Dims sizes = spatial_sizes(images);
  Window window = window_over(node, node.integers("kernel_shape"), sizes);
  if (!node.flag("ceil_mode") || node.text("auto_pad", "").starts_with("SAME")) return window;
  for (size_t i = 0; i < window.size(); ++i) window[i].high = high_for_ceiling(window[i], sizes[i]);
  return window;
}

Value average_windows(Builder& b, const SourceNode& node, Value images) {
  Window window = pooling_window(node, images);
  if (!node.flag("count_include_pad")) return b.pool(Op::kAvgPool, images, window);
  // What ceil_mode adds never counts.
  const Window counted = window_over(node, node.integers("kernel_shape"), spatial_sizes(images));
  for (size_t i = 0; i < window.size(); ++i) {
    window[i].low = 0;
    window[i].high = window[i].high - counted[i].high;
    if (window[i].rate > 1 && window[i].high != 0) {
      throw Refusal(
          "with dilations and count_include_pad, ONNX Runtime and ONNX's own tests disagree "
          "on whether the padding that ceil_mode adds counts",
          "pad the input in the model, and leave ceil_mode out");
    }
  }
  return b.pool(Op::kAvgPool, pad_for_window(b, images, counted), window);
}

}  // namespace tensorferry::onnx

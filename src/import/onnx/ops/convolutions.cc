#include "import/lowering/arithmetic.h"
#include "import/onnx/axes.h"
#include "import/onnx/registry.h"
#include "import/onnx/windows.h"
#include "ir/axes.h"
#include "ir/families/indexing.h"
#include "ir/families/spatial.h"

namespace tensorferry::onnx {
namespace {

Value conv(Builder& b, const SourceNode& node) {
  return convolve(b, node, node.input(0), node.input(1), node.optional_input(2));
}

Value conv_transpose(Builder& b, const SourceNode& node) {
  const Value images = channels_last(b, node.input(0));
  const Value filter = node.input(1);
  Window window = explicit_window(node, kernel_of(node, filter));
  const int64_t count = std::ssize(window);
  require(images.rank() == filter.rank(), "the filter does not fit {}", to_string(images.type()));
  const auto padding = node.choice("auto_pad", {"NOTSET", "", "VALID", "SAME_UPPER", "SAME_LOWER"});
  if (padding == "VALID") window = without_padding(window);
  const Ints extra = node.integers("output_padding", count, 0);
  // It may list the batch and the channels too.
  const Ints asked = node.integers("output_shape");
  require(asked.empty() || std::ssize(asked) >= count, "output_shape has too few sizes");
  Dims sizes;
  for (int64_t i = 0; i < count; ++i) {
    WindowAxis& axis = window[i];
    const Dim full = (images.dim(i + 1) - 1) * axis.stride + axis.extent() + extra[i];
    if (asked.empty() && !padding.starts_with("SAME")) {
      sizes.push_back(full - axis.low - axis.high);
      continue;
    }
    sizes.push_back(asked.empty() ? images.dim(i + 1) * axis.stride
                                  : asked[asked.size() - count + i]);
    const Dim cropped = max(full - sizes.back(), 0);
    axis.low = padding == "SAME_UPPER" ? floor_div(cropped, 2) : ceil_div(cropped, 2);
  }
  const Value sums =
      b.conv_transpose(images, kernel_first(b, filter), window, sizes, node.integer("group", 1));
  return channels_first(b, node.has_input(2) ? sums + b.flatten(node.input(2)) : sums);
}

Values causal_conv_with_state(Builder& b, const SourceNode& node) {
  const DType dtype = node.input(0).dtype();
  const Value x = channels_last(b, node.input(0));
  const Value filter = lowering::widened(b, node.input(1));
  require(x.rank() == 3 && filter.rank() == 3, "the input or the weight is not of rank 3");
  const WindowAxis axis{.kernel = filter.dim(2).value(), .rate = node.integer("dilation", 1)};
  const int64_t history = axis.extent() - 1;
  const Value all = node.has_input(3) ? b.concat({channels_last(b, node.input(3)), x}, 1)
                                      : b.pad_axis(x, 1, history, 0);
  Value y =
      b.conv(lowering::widened(b, all), kernel_first(b, filter), {axis}, filter.dim(0).value());
  if (node.has_input(2)) y = y + lowering::widened(b, node.input(2));
  if (node.choice("activation", {"none", "silu", "swish"}) != "none")
    y = y * b.apply(Op::kSigmoid, y);
  return {channels_first(b, b.cast(y, dtype)),
          channels_first(b, b.slice_axis(all, 1, x.dim(1), history))};
}

/// Col2Im for a block that is known only at run time. `columns` is [batch, channels, taps, places].
Value scatter_columns(Builder& b, Value columns, const Window& window, const Dims& block,
                      const Dims& places, const Dims& sizes) {
  const int64_t count = std::ssize(window);
  Dims padded;
  Value cells = b.scalar(DType::kI64, 0);
  for (int64_t i = 0; i < count; ++i) {
    padded.push_back(sizes[i] + window[i].low + window[i].high);
    const Value taps = along(b, b.iota(block[i]) * window[i].rate, i, 2 * count);
    const Value starts = along(b, b.iota(places[i]) * window[i].stride, count + i, 2 * count);
    cells = cells * padded.back() + (taps + starts);
  }
  const Dims depth = part(columns.shape(), 0, 2);
  const Value rows = b.reshape(b.transpose(columns, {2, 3, 0, 1}), chain({cells.size()}, depth));
  const Value zeros = b.full(columns.dtype(), chain({product(padded)}, depth), 0);
  const Value sums = scatter_rows(b, zeros, b.flatten(cells), rows, Combine::kAdd);
  const Value images = b.reshape(b.move_axis(sums, 0, -1), chain(depth, padded));
  return b.slice(images, chain({0, 0}, each_axis(window, &WindowAxis::low)), chain(depth, sizes));
}

Value columns_to_image(Builder& b, const SourceNode& node) {
  const Value x = node.input(0);
  const Dims sizes = node.sizes(1);
  const Dims block = node.dims(2, {.lower = 1});
  require(x.rank() == 3 && !block.empty() && block.size() == sizes.size(),
          "the image and the block do not fit {}", to_string(x.type()));
  const Window window =
      explicit_window(node, is_static(block) ? to_ints(block) : Ints(block.size(), 1));
  Dims places;
  for (size_t i = 0; i < block.size(); ++i) {
    const WindowAxis& axis = window[i];
    const Dim room = sizes[i] + axis.low + axis.high - (block[i] - 1) * axis.rate;
    places.push_back(ceil_div(room, axis.stride));
  }
  const Dim taps = product(block);
  const Dim channels = floor_div(x.dim(1), taps);
  const Value columns = b.reshape_axes(x, 1, 1, {channels, taps});
  if (!is_static(block)) return scatter_columns(b, columns, window, block, places, sizes);
  const Value patches =
      b.reshape(b.transpose(columns, {0, 3, 2, 1}), chain({x.dim(0)}, places, {taps * channels}));
  return channels_first(b, b.fold(patches, window, sizes));
}

}  // namespace

void register_convolutions(Registry& ops) {
  ops.add("Conv", conv);
  ops.add("ConvTranspose", conv_transpose);
  ops.add("CausalConvWithState", causal_conv_with_state);
  ops.add("Col2Im", columns_to_image);
}

}  // namespace tensorferry::onnx

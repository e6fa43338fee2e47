#include "ir/families/spatial.h"

#include "ir/axes.h"
#include "ir/extremes.h"
#include "support/errors.h"

namespace tensorferry {

const Window& window_of(const Node& node) {
  return node.attrs.holds<ConvAttrs>() ? node.as<ConvAttrs>().window
                                       : node.as<WindowAttrs>().window;
}

Attrs with_window(const Node& node, Window window) {
  return node.attrs.holds<ConvAttrs>() ? node.attrs.with(&ConvAttrs::window, std::move(window))
                                       : node.attrs.with(&WindowAttrs::window, std::move(window));
}

Dims spatial_sizes(Value x, bool channels_first) {
  return channels_first ? part(x.shape(), 2, x.rank()) : part(x.shape(), 1, x.rank() - 1);
}

Window same_padded(Window window, const Dims& sizes) {
  require(window.size() == sizes.size(), "a window of {} axes slides over {}", window.size(),
          sizes.size());
  for (size_t i = 0; i < window.size(); ++i) window[i] = window[i].same_padded(sizes[i]);
  return window;
}

Dims window_positions(const Window& window, const Dims& sizes) {
  require(!window.empty() && window.size() == sizes.size(), "a window of {} axes slides over {}",
          window.size(), sizes.size());
  Dims positions;
  for (size_t i = 0; i < window.size(); ++i) {
    const WindowAxis& axis = window[i];
    require(axis.kernel > 0 && axis.stride > 0 && axis.rate > 0,
            "a kernel size, stride or rate is not positive");
    const Dim count = axis.output_size(sizes[i]);
    positions.push_back(count.is_constant() ? max(count, 0) : count);
  }
  return positions;
}

Value pad_for_window(Builder& b, Value x, const Window& window, const Arg& filler) {
  return b.pad(x, chain({0}, each_axis(window, &WindowAxis::low), {0}),
               chain({0}, each_axis(window, &WindowAxis::high), {0}), filler);
}

Value pad_or_crop(Builder& b, Value x, int64_t axis, Dim low, Dim high, const Arg& filler) {
  const Value padded = b.pad_axis(x, axis, max(low, 0), max(high, 0), filler);
  return b.slice_axis(padded, axis, max(-low, 0), x.dim(axis) + low + high);
}

Value pool_with_real_padding(Builder& b, const Node& pool) {
  const Value x = pool.input(0);
  const Window& window = window_of(pool);
  const auto slide = [&](Value values, const Arg& filler) {
    return b.pool(pool.op, pad_for_window(b, values, window, filler), without_padding(window));
  };
  if (pool.op == Op::kMaxPool) return slide(x, extreme_value(b, x.dtype(), false));
  const Value ones = b.full(x.dtype(), chain({1}, spatial_sizes(x), {1}), 1);
  return slide(x, 0) / slide(ones, 0);
}

Value conv_with_real_padding(Builder& b, const Node& conv) {
  const Window& window = window_of(conv);
  Values inputs = conv.inputs;
  inputs[0] = pad_for_window(b, inputs[0], window);
  return b.make(conv.op, inputs, with_window(conv, without_padding(window)));
}

Value conv_transpose_then_crop(Builder& b, const Node& node) {
  const Window& window = window_of(node);
  // Cells that are added afterwards need the bias too.
  const bool only_crops = std::ranges::all_of(window, [](const WindowAxis& axis) {
    return always_le(0, axis.low) && always_le(0, axis.high);
  });
  const Values inputs = only_crops ? node.inputs : part(node.inputs, 0, 2);
  Value y = b.make(node.op, inputs, with_window(node, without_padding(window)));
  for (size_t i = 0; i < window.size(); ++i) {
    y = pad_or_crop(b, y, i + 1, -window[i].low, -window[i].high);
  }
  return node.inputs.size() > inputs.size() ? y + node.input(2) : y;
}

bool has_square_block(const Node& node) {
  const Dims& block = node.as<BlockAttrs>().block;
  return node.input(0).rank() == 4 && block.size() == 2 && is_static(block) && block[0] == block[1];
}

}  // namespace tensorferry

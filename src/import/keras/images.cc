#include "import/keras/images.h"

#include <algorithm>

#include "import/lowering/images.h"
#include "ir/axes.h"
#include "ir/families/spatial.h"
#include "support/errors.h"

namespace tensorferry::keras {
namespace {

Window unpadded_window(const Ints& kernel, const Ints& strides, const Ints& rates) {
  Window window;
  for (size_t i = 0; i < kernel.size(); ++i) window.push_back({kernel[i], strides[i], rates[i]});
  return window;
}

Window unpadded_window(const Config& config, const Ints& kernel) {
  return unpadded_window(kernel, config.for_each_axis("strides", std::ssize(kernel), 1),
                         config.for_each_axis("dilation_rate", std::ssize(kernel), 1));
}

Window with_padding(const Config& config, Window window, const Dims& sizes) {
  require(window.size() == sizes.size(), "its kernel has {} axes, and its input {}", window.size(),
          sizes.size());
  window_positions(window, sizes);
  const std::string padding = config.text("padding", "valid");
  if (padding == "same") return same_padded(window, sizes);
  if (padding == "causal" && window.size() == 1) {
    window.front().low = window.front().extent() - 1;
    return window;
  }
  require(padding == "valid", "there is no padding '{}'", padding);
  return window;
}

Ints kernel_of(Value filter) {
  require(filter.rank() > 2, "{} is no kernel", to_string(filter.type()));
  return to_ints(part(filter.shape(), 0, filter.rank() - 2));
}

Dim transposed_size(const WindowAxis& axis, Dim size, bool same, std::optional<int64_t> extra) {
  const Dim start = (size - 1) * axis.stride;
  if (!extra) return start + (same ? axis.stride : std::max(axis.extent(), axis.stride));
  return start + (same ? axis.extent() % 2 : axis.extent()) + *extra;
}

/// Result i is taken over the places from floor(i * size / count) to below the ceiling of the next.
Value pool_axis_adaptively(Builder& b, Op op, Value x, int64_t axis, int64_t count) {
  const Dim size = x.dim(axis);
  const Value numbers = b.unsqueeze(b.iota(count), 1);
  const Value first = numbers * size / count;
  const Value end = ((numbers + 1) * size + (count - 1)) / count;
  const Value places = first + b.iota(ceil_div(size, count) + 1);
  const Value taps = b.gather(x, b.min(places, end - 1), axis);
  if (op == Op::kMaxPool) return b.reduce(Op::kReduceMax, taps, {axis + 1});
  const Dims behind(x.rank() - axis - 1, 1);
  const Value inside = b.reshape(b.less(places, end), chain(places.shape(), behind));
  return b.reduce(Op::kReduceSum, b.select(inside, taps, 0), {axis + 1}) /
         b.cast(b.reshape(end - first, chain({count}, behind)), x.dtype());
}

}  // namespace

ImageLayout::ImageLayout(Builder& b, const Config& config) : b_(b) {
  const std::string format = config.text("data_format", "channels_last");
  channels_first_ = format == "channels_first";
  require(channels_first_ || format == "channels_last", "there is no data_format '{}'", format);
}

Value ImageLayout::enter(Value image, std::optional<int64_t> axes) const {
  require(!axes || image.rank() == *axes + 2, "it takes {} axes, not {}", axes.value_or(0) + 2,
          to_string(image.type()));
  return channels_first_ ? b_.move_axis(image, 1, -1) : image;
}

Value ImageLayout::leave(Value image) const {
  return channels_first_ ? b_.move_axis(image, -1, 1) : image;
}

Window convolution_window(const Config& config, Value x, const Ints& kernel) {
  return with_padding(config, unpadded_window(config, kernel), spatial_sizes(x));
}

Window pooling_window(const Config& config, Value x, const Ints& kernel) {
  const Ints strides =
      config.has("strides") ? config.for_each_axis("strides", std::ssize(kernel)) : kernel;
  return with_padding(config, unpadded_window(kernel, strides, Ints(kernel.size(), 1)),
                      spatial_sizes(x));
}

Value conv_in_window(Builder& b, Value x, Value filter, const Window& window, int64_t groups) {
  if (window.size() != 1) return b.conv(x, filter, window, groups);
  return b.squeeze(b.conv(b.unsqueeze(x, 1), b.unsqueeze(filter, 0), {{}, window[0]}, groups), {1});
}

Value pool_in_window(Builder& b, Op op, Value x, const Window& window) {
  if (window.size() != 1) return b.pool(op, x, window);
  return b.squeeze(b.pool(op, b.unsqueeze(x, 1), {{}, window[0]}), {1});
}

Value convolve(Builder& b, const Config& config, Value x, Value filter, int64_t groups) {
  return conv_in_window(b, x, filter, convolution_window(config, x, kernel_of(filter)), groups);
}

Value convolve_depthwise(Builder& b, const Config& config, Value x, Value filter) {
  const Value grouped = b.reshape_axes(filter, -2, 2, {1, filter.dim(-2) * filter.dim(-1)});
  return convolve(b, config, x, grouped, filter.dim(-2).value());
}

Value convolve_transposed(Builder& b, const Config& config, Value x, Value filter) {
  const Window window = unpadded_window(config, kernel_of(filter));
  const int64_t axes = std::ssize(window);
  const bool same = config.text("padding", "valid") == "same";
  const Ints extra =
      config.has("output_padding") ? config.for_each_axis("output_padding", axes) : Ints();
  Dims sizes;
  for (int64_t i = 0; i < axes; ++i) {
    sizes.push_back(transposed_size(window[i], x.dim(i + 1), same,
                                    extra.empty() ? std::nullopt : std::optional(extra[i])));
  }
  const Window padded = with_padding(config, window, sizes);
  if (axes != 1) return b.conv_transpose(x, filter, padded, sizes);
  return b.squeeze(
      b.conv_transpose(b.unsqueeze(x, 1), b.unsqueeze(filter, 0), {{}, padded[0]}, {1, sizes[0]}),
      {1});
}

Value pool_adaptively(Builder& b, Op op, Value x, const Ints& sizes) {
  require(std::ssize(sizes) + 2 == x.rank() && std::ranges::min(chain({1}, sizes)) > 0,
          "it cannot pool {} to {}", to_string(x.type()), to_string(to_dims(sizes)));
  Window tiles(sizes.size());
  for (size_t i = 0; i < sizes.size(); ++i) {
    const Dim size = x.dim(i + 1);
    if (size.is_constant() && size.value() % sizes[i] == 0) {
      tiles[i].kernel = tiles[i].stride = size.value() / sizes[i];
    } else {
      x = pool_axis_adaptively(b, op, x, i + 1, sizes[i]);
    }
  }
  return tap_count(tiles) == 1 ? x : pool_in_window(b, op, x, tiles);
}

Value repeat_elements(Builder& b, Value x, int64_t axis, Dim times) {
  const Value single = b.unsqueeze(x, axis + 1);
  Dims multiples(single.rank(), 1);
  multiples[axis + 1] = times;
  return b.reshape_axes(b.tile(single, multiples), axis, 2, {x.dim(axis) * times});
}

Value resize_by_name(Builder& b, Value x, const Dims& sizes, const std::string& method,
                     bool antialias) {
  const auto interpolated = [&](Interpolation interpolation, Alignment alignment) {
    return lowering::resize_image(b, x, sizes, interpolation, alignment);
  };
  if (method == "nearest") return interpolated(Interpolation::kNearest, Alignment::kEdges);
  if (method == "area") return interpolated(Interpolation::kArea, Alignment::kOrigin);
  if (method == "bilinear" && !antialias) {
    return interpolated(Interpolation::kLinear, Alignment::kEdges);
  }
  if (method == "bicubic" && !antialias) {
    return interpolated(Interpolation::kCubic, Alignment::kEdges);
  }
  const std::string filter = method == "bilinear"  ? "triangle"
                             : method == "bicubic" ? "keyscubic"
                                                   : method;
  const Value scales =
      b.cast(b.vector(sizes), DType::kF32) / b.cast(b.vector(spatial_sizes(x)), DType::kF32);
  return lowering::resample(b, b.cast(x, DType::kF32),
                            {sizes, scales, b.full(DType::kF32, {2}, 0), filter, antialias});
}

}  // namespace tensorferry::keras

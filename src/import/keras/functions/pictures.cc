#include "import/keras/functions/pictures.h"

#include <cmath>

#include "import/keras/functions/arrays.h"
#include "import/keras/functions/casts.h"
#include "import/keras/images.h"
#include "import/lowering/slicing.h"
#include "ir/families/spatial.h"

namespace tensorferry::keras {
namespace {

/// Both sides get the same margin, so the proportions may be off by a pixel.
Value pad_to_proportion(Builder& b, Value x, const Dims& sizes, double filler) {
  const auto margin = [](Dim wanted, Dim size) { return floor_div(max(wanted - size, 0), 2); };
  const Dims margins{0, margin(floor_div(x.dim(2) * sizes[0], sizes[1]), x.dim(1)),
                     margin(floor_div(x.dim(1) * sizes[1], sizes[0]), x.dim(2)), 0};
  return b.pad(x, margins, margins, filler);
}

}  // namespace

Pictures::Pictures(Builder& b, Value given, const Config& config)
    : b_(b),
      is_single_(given.rank() == 3),
      channels_first_(ImageLayout(b, config).is_channels_first()) {
  require(is_single_ || given.rank() == 4, "{} is no image, nor a batch of them",
          to_string(given.type()));
  batch_ = is_single_ ? b.unsqueeze(given, 0) : given;
  if (channels_first_) batch_ = b.move_axis(batch_, 1, 3);
}

Value Pictures::restore(Value result) const {
  if (channels_first_ && result.rank() >= 4) result = b_.move_axis(result, 3, 1);
  return is_single_ ? b_.squeeze(result, {0}) : result;
}

Implementation on_pictures(OnPictures function) {
  return [=](Builder& b, const Invocation& call) {
    const Pictures pictures(b, call.input(), call.layer());
    return pictures.restore(function(b, call, pictures.batch()));
  };
}

Value crop_box(Builder& b, Value x, Dim top, Dim left, Dim height, Dim width) {
  return b.slice(x, {0, top, left, 0}, {x.dim(0), height, width, x.dim(3)});
}

Value crop_centre(Builder& b, Value x, Dim height, Dim width) {
  return crop_box(b, x, floor_div(x.dim(1) - height, 2), floor_div(x.dim(2) - width, 2), height,
                  width);
}

Dims largest_in_proportion(Value x, const Dims& sizes) {
  return {max(min(x.dim(1), floor_div(x.dim(2) * sizes[0], sizes[1])), 1),
          max(min(x.dim(2), floor_div(x.dim(1) * sizes[1], sizes[0])), 1)};
}

Value resize_pictures(Builder& b, const Config& config, Value x, const Dims& sizes) {
  require(sizes.size() == 2 && always_le(1, min(sizes[0], sizes[1])), "it cannot resize to {}",
          to_string(sizes));
  const bool pads = config.flag("pad_to_aspect_ratio", false);
  const double filler = config.real("fill_value", 0);
  require(config.text("fill_mode", "constant") == "constant", "its fill_mode is not 'constant'");
  if (config.flag("crop_to_aspect_ratio", false)) {
    const Dims kept = largest_in_proportion(x, sizes);
    x = crop_centre(b, x, kept[0], kept[1]);
  } else if (pads) {
    x = pad_to_proportion(b, x, sizes, filler);
  }
  const Value y = resize_by_name(b, x, sizes, config.text("interpolation", "bilinear"),
                                 config.flag("antialias", false));
  if (y.dtype() == x.dtype()) return y;
  return saturating_cast(b, is_float(x.dtype()) ? y : b.apply(Op::kRound, y), x.dtype());
}

Value luminance(Builder& b, Value x) {
  const Value weights = b.constant(Tensor::of_reals(x.dtype(), {3, 1}, {0.2989, 0.587, 0.114}));
  return tensordot(b, x, weights, {-1}, {0});
}

Value gaussian_weights(Builder& b, DType dtype, int64_t size, double sigma) {
  const Value distance = (b.iota(size, dtype) - (static_cast<double>(size) - 1) / 2) / sigma;
  const Value bell = b.apply(Op::kExp, -0.5 * distance * distance);
  return bell / b.reduce(Op::kReduceSum, bell, {0});
}

Value filter_channels(Builder& b, Value x, Value kernels, bool keeps_size) {
  const int64_t channels = x.dim(3).value();
  const Window window{{kernels.dim(0).value()}, {kernels.dim(1).value()}};
  return b.conv(x, b.tile(b.unsqueeze(kernels, 2), {1, 1, 1, channels}),
                keeps_size ? same_padded(window, spatial_sizes(x)) : window, channels);
}

Value sobel_edges(Builder& b, Value x) {
  const Value vertical =
      b.constant(Tensor::of_ints(x.dtype(), {3, 3}, {-1, -2, -1, 0, 0, 0, 1, 2, 1}));
  const Value kernels = b.stack({vertical, b.transpose(vertical, {1, 0})}, -1);
  const Value padded = lowering::mirror_pad(b, x, {0, 1, 1, 0}, {0, 1, 1, 0}, false);
  return b.reshape_axes(filter_channels(b, padded, kernels, false), 3, 1, {x.dim(3), 2});
}

Value structural_similarity(Builder& b, Value x, Value y, const Similarity& settings) {
  const Value line = gaussian_weights(b, x.dtype(), settings.filter_size, settings.filter_sigma);
  const Value kernel = b.unsqueeze(b.unsqueeze(line, 1) * line, -1);
  const auto local_mean = [&](Value image) { return filter_channels(b, image, kernel, false); };
  const double c1 = std::pow(settings.k1 * settings.max_value, 2);
  const double c2 = std::pow(settings.k2 * settings.max_value, 2);
  const Value mixed = 2 * local_mean(x) * local_mean(y);
  const Value squares = local_mean(x) * local_mean(x) + local_mean(y) * local_mean(y);
  const Value brightness = (mixed + c1) / (squares + c1);
  const Value structure =
      (2 * local_mean(x * y) - mixed + c2) / (local_mean(x * x + y * y) - squares + c2);
  return b.reduce(Op::kReduceMean, brightness * structure, {1, 2, 3});
}

Value peak_signal_to_noise(Builder& b, Value x, Value y, Value peak, const Ints& axes) {
  const Value error = b.reduce(Op::kReduceMean, (x - y) * (x - y), axes);
  return 20 * logarithm(b, peak, 10) - 10 * logarithm(b, error, 10);
}

}  // namespace tensorferry::keras

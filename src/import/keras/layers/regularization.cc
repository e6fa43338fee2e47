// Layers that change nothing, unless the model calls them with training=True.
#include <cmath>

#include "import/keras/images.h"
#include "import/keras/noise.h"
#include "import/keras/registry.h"
#include "ir/axes.h"

namespace tensorferry::keras {
namespace {

using Noise = Value (*)(Builder& b, const LayerCall& layer, Value x);

/// Which elements stay, by draws of this type.
Value survivors(Builder& b, const LayerCall& layer, double rate, const Type& draws) {
  return b.less_equal(rate, uniform_noise(layer, draws));
}

Value dropped_out(Builder& b, const LayerCall& layer, Value x, double rate, const Dims& shape) {
  if (rate == 0) return x;
  return b.select(survivors(b, layer, rate, {x.dtype(), shape}), x / (1 - rate), 0);
}

Dims noise_shape(const LayerCall& layer, Value x) {
  const Json& given = layer.setting("noise_shape");
  if (!given.is_array()) return x.shape();
  Dims shape;
  for (const Json& size : given) {
    shape.push_back(size.is_null() ? x.dim(std::ssize(shape)) : as_integer(size, "noise_shape"));
  }
  return shape;
}

Value dropout(Builder& b, const LayerCall& layer, Value x) {
  return dropped_out(b, layer, x, layer.real("rate"), noise_shape(layer, x));
}

Value spatial_dropout(Builder& b, const LayerCall& layer, Value x) {
  const int64_t channels =
      normalize_axis(ImageLayout(b, layer).is_channels_first() ? 1 : -1, x.rank());
  Dims shape = x.shape();
  for (const int64_t axis : other_axes({0, channels}, x.rank())) shape[axis] = 1;
  return dropped_out(b, layer, x, layer.real("rate"), shape);
}

/// Of keras.applications.ConvNeXt.
Value stochastic_depth(Builder& b, const LayerCall& layer, Value x) {
  const Dim batch = x.dim(0);
  return dropped_out(b, layer, x, layer.real("drop_path_rate"),
                     chain({batch}, Dims(x.rank() - 1, 1)));
}

/// It drops to where selu saturates, and restores the mean and the variance.
Value alpha_dropout(Builder& b, const LayerCall& layer, Value x) {
  constexpr double kSaturation = -1.7580993408473766;
  const double rate = layer.real("rate");
  const double gain = 1 / std::sqrt((1 - rate) * (1 + rate * kSaturation * kSaturation));
  const Value y =
      b.select(survivors(b, layer, rate, {DType::kF32, noise_shape(layer, x)}), x, kSaturation);
  return gain * y - gain * kSaturation * rate;
}

Value gaussian_dropout(Builder& /*b*/, const LayerCall& layer, Value x) {
  const double rate = layer.real("rate");
  const Value noise = normal_noise(layer, x.type());
  return x * (1 + noise * std::sqrt(rate / (1 - rate)));
}

Value gaussian_noise(Builder& /*b*/, const LayerCall& layer, Value x) {
  return x + normal_noise(layer, x.type()) * layer.real("stddev");
}

Translator in_training(Noise noise) {
  return [noise](Builder& b, const LayerCall& layer) {
    return layer.is_training() ? noise(b, layer, layer.input()) : layer.input();
  };
}

}  // namespace

void register_regularization_layers(Registry& layers) {
  const auto add = [&](std::string_view name, Noise noise, std::string_view arguments) {
    layers.add(name, in_training(noise), {.keeps_mask = true, .harmless = arguments});
  };
  add("Dropout", dropout, "rate noise_shape");
  add("AlphaDropout", alpha_dropout, "rate noise_shape");
  add("GaussianDropout", gaussian_dropout, "rate");
  add("GaussianNoise", gaussian_noise, "stddev");
  for (const int axes : {1, 2, 3}) {
    add(fmt::format("SpatialDropout{}D", axes), spatial_dropout, "rate noise_shape data_format");
  }
  layers.add("StochasticDepth", in_training(stochastic_depth),
             {.keeps_mask = true, .harmless = "drop_path_rate", .application_mark = kConvNextMark});
  layers.add("ActivityRegularization",
             [](Builder& /*b*/, const LayerCall& layer) { return layer.input(); },
             {.keeps_mask = true, .harmless = "l1 l2"});
}

}  // namespace tensorferry::keras

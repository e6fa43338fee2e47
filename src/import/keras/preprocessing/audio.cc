// The preprocessing layers that make spectrograms.
#include <algorithm>
#include <cmath>

#include "import/keras/functions/arrays.h"
#include "import/keras/functions/signals.h"
#include "import/keras/images.h"
#include "import/keras/registry.h"
#include "import/lowering/arithmetic.h"
#include "ir/axes.h"

namespace tensorferry::keras {
namespace {

/// [bins, bands]: triangles that are evenly spaced on the mel scale. None has the zero frequency.
Value mel_weights(Builder& b, const LayerCall& layer, Dim bins) {
  const auto number = [&](double value) { return b.scalar(DType::kF64, value); };
  const auto mel = [&](Value hertz) { return 1127 * b.apply(Op::kLog1p, hertz / 700); };
  const double nyquist = layer.real("sampling_rate") / 2;
  const Dim bands = layer.count("num_mel_bins");
  const Value lowest = mel(number(layer.real("min_freq")));
  const Value spacing =
      (mel(number(layer.real("max_freq", std::floor(nyquist)))) - lowest) / (bands + 1);
  const Value centres = lowest + (b.iota(bands, DType::kF64) + 1) * spacing;
  const Value pitches = mel((b.iota(bins - 1, DType::kF64) + 1) * nyquist / (bins - 1));
  const Value distances = b.apply(Op::kAbs, b.unsqueeze(pitches, 1) - centres) / spacing;
  return b.pad_axis(b.max(1 - distances, 0), 0, 1, 0);
}

/// The floor is relative to the loudest of the whole batch.
Value in_decibels(Builder& b, const LayerCall& layer, Value power) {
  const double least = layer.real("min_power");
  const double reference = std::log10(std::max(std::abs(layer.real("ref_power")), least));
  const Value levels = 10 * logarithm(b, b.max(power, least), 10) - 10 * reference;
  const Value loudest = b.reduce(Op::kReduceMax, levels, axis_range(0, levels.rank()));
  return b.max(levels, loudest - layer.real("top_db"));
}

Value mel_spectrogram(Builder& b, const LayerCall& layer) {
  const Value x = lowering::widened(b, b.cast(layer.input(), layer.compute_dtype()));
  const int64_t length = layer.count("fft_length");
  const int64_t window_length = layer.integer("sequence_length", length);
  Stft stft{{length, layer.count("sequence_stride")}};
  if (layer.setting("window").is_string()) {
    stft.window = window_named(b, layer.text("window"), window_length, x.dtype());
  } else if (layer.has("window")) {
    stft.window = b.constant(constant_tensor(layer.setting("window"), "window", x.dtype()));
  }
  const Complex z = short_time_transform(b, x, stft);
  const Value squares = z.real * z.real + z.imaginary * z.imaginary;
  const double exponent = layer.real("mag_exp");
  const Value power = exponent == 2 ? squares : b.apply(Op::kPow, squares, exponent / 2);
  Value bands =
      tensordot(b, power, b.cast(mel_weights(b, layer, power.dim(-1)), x.dtype()), {-1}, {0});
  if (layer.flag("power_to_db")) bands = in_decibels(b, layer, bands);
  return b.cast(b.move_axis(bands, -1, -2), layer.compute_dtype());
}

/// What the layer's mode makes of the parts, along whose last axis the frequencies lie.
Value spectrum_in_mode(Builder& b, const std::string& mode, Complex z) {
  constexpr double kLeast = 1e-7;
  if (mode == "real") return z.real;
  if (mode == "imag") return z.imaginary;
  if (mode == "angle") return b.apply(Op::kAtan2, z.imaginary, z.real);
  if (mode == "stft") return b.concat({z.real, z.imaginary}, -1);
  const Value power = z.real * z.real + z.imaginary * z.imaginary;
  // All frequencies but the first and the last also stand for their negatives.
  if (mode == "psd")
    return power + b.pad_axis(b.slice_axis(power, -1, 1, power.dim(-1) - 2), -1, 1, 1);
  const Value magnitude = b.apply(Op::kSqrt, b.max(power, kLeast));
  require(mode == "magnitude" || mode == "log", "there is no mode '{}'", mode);
  return mode == "log" ? b.apply(Op::kLog, magnitude) : magnitude;
}

/// The transform is a convolution with the layer's weights, which may have been trained.
Value stft_spectrogram(Builder& b, const LayerCall& layer) {
  const ImageLayout layout(b, layer);
  const Value x = layout.enter(layer.input(), 1);
  const std::string mode = layer.text("mode");
  const int64_t length = layer.count("frame_length");
  const Json window{{"strides", layer.integer("frame_step", length / 2)},
                    {"padding", layer.text("padding")}};
  const Value signals = b.reshape(b.move_axis(x, 2, 1), {x.dim(0) * x.dim(2), x.dim(1), 1});
  const auto transformed = [&] {
    return convolve(b, Config(window), signals, b.cast(layer.next_raw_weight(), x.dtype()));
  };
  const Complex z{mode == "imag" ? Value() : transformed(),
                  mode == "real" ? Value() : transformed()};
  // [batch, channels, frames, frequencies]
  const Value y = b.reshape_axes(spectrum_in_mode(b, mode, z), 0, 1, {x.dim(0), x.dim(2)});
  if (layer.flag("expand_dims")) return layout.leave(b.move_axis(y, 1, -1));
  return layout.leave(b.reshape_axes(b.move_axis(y, 1, 2), 2, 2, {y.dim(1) * y.dim(3)}));
}

}  // namespace

void register_audio_layers(Registry& layers) {
  layers.add("MelSpectrogram", mel_spectrogram,
             {.harmless = "min_power ref_power top_db", .since = {3, 0}});
  // These arguments only shape its first weights.
  layers.add("STFTSpectrogram", stft_spectrogram,
             {.harmless = "fft_length window periodic scaling", .since = {3, 0}});
}

}  // namespace tensorferry::keras

#include "import/lowering/audio.h"

#include <bit>
#include <cmath>
#include <numbers>
#include <numeric>

#include "import/lowering/fourier.h"
#include "support/errors.h"

namespace tensorferry::lowering {
namespace {

/// [bins, channels]: triangles that are evenly spaced in mels. Their scale cancels.
Value mel_filters(Builder& b, Dim bins, Value sample_rate, const Cepstrum& cepstrum) {
  constexpr double kKnee = 700;
  // TFLite has no float64, so only what folds is computed in it.
  const DType dtype = sample_rate.constant() && bins.is_constant() ? DType::kF64 : DType::kF32;
  const Value bin_width = b.cast(b.reshape(sample_rate, {}), dtype) / ((bins - 1) * 2);
  const Value hertz = b.unsqueeze(b.iota(bins, dtype), 1) * bin_width;
  const double low = std::log1p(cepstrum.lowest / kKnee);
  const double span = std::log1p(cepstrum.highest / kKnee) - low;
  const Value place =
      (b.apply(Op::kLog1p, hertz / kKnee) - low) / span * (cepstrum.mel_channels + 1);
  const Value distance = b.apply(Op::kAbs, place - (b.iota(cepstrum.mel_channels, dtype) + 1));
  // The bin that holds the lowest frequency is left out.
  const Value counts = b.less(cepstrum.lowest, hertz - bin_width / 2) &
                       b.less_equal(hertz, cepstrum.highest) & b.less(distance, 1);
  return b.cast(b.select(counts, 1 - distance, 0), DType::kF32);
}

/// [channels, coefficients]: the start of a DCT-II.
Value cosine_basis(Builder& b, const Cepstrum& cepstrum) {
  const auto channels = static_cast<double>(cepstrum.mel_channels);
  Reals basis;
  for (int64_t row = 0; row < cepstrum.mel_channels; ++row) {
    const double step = (static_cast<double>(row) + 0.5) * std::numbers::pi / channels;
    for (int64_t column = 0; column < cepstrum.coefficients; ++column) {
      basis.push_back(std::cos(static_cast<double>(column) * step) * std::sqrt(2 / channels));
    }
  }
  return b.constant(
      Tensor::of_reals(DType::kF32, {cepstrum.mel_channels, cepstrum.coefficients}, basis));
}

}  // namespace

Framing::Framing(int64_t frame_length, int64_t frame_step)
    : length(frame_length), step(frame_step) {
  require(length > 0 && step > 0, "it has frames of length {} that are {} apart", length, step);
}

Value frames_of(Builder& b, Value signal, const Framing& framing) {
  const Dim count = max(floor_div(signal.dim(-1) - framing.length, framing.step) + 1, 0);
  // Gathering whole pieces takes fewer indices than gathering samples.
  const int64_t piece = std::gcd(framing.length, framing.step);
  const Dim whole = floor_div(signal.dim(-1), piece);
  const Value pieces =
      b.reshape_axes(b.slice_axis(signal, -1, 0, whole * piece), -1, 1, {whole, piece});
  const Value starts = b.unsqueeze(b.iota(count) * (framing.step / piece), 1);
  const Value frames = b.gather(pieces, starts + b.iota(framing.length / piece), -2);
  return b.reshape_axes(frames, -2, 2, {framing.length});
}

Value spectrogram(Builder& b, Value audio, const Framing& framing, bool squared) {
  constexpr int64_t kLongestWindow = 1 << 16;
  require(audio.rank() == 2, "{} is not samples by channels", to_string(audio.type()));
  require(1 < framing.length && framing.length <= kLongestWindow,
          "a window of {} samples is not from 2 to {}", framing.length, kLongestWindow);
  const Value angles = b.iota(framing.length, DType::kF64) * std::numbers::pi / framing.length;
  const Value sines = b.apply(Op::kSin, angles);
  const Value window = b.cast(sines * sines, audio.dtype());
  const Value frames = frames_of(b, b.transpose(audio, {1, 0}), framing) * window;
  const auto length = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(framing.length)));
  const Complex z = real_fft(b, b.pad_axis(frames, -1, 0, length - framing.length), {length});
  const Value powers = z.real * z.real + z.imaginary * z.imaginary;
  return squared ? powers : b.apply(Op::kSqrt, powers);
}

Value mel_cepstrum(Builder& b, Value powers, Value sample_rate, const Cepstrum& cepstrum) {
  constexpr int64_t kMostChannels = 2048;
  constexpr double kSilence = 1e-12;
  require(0 < cepstrum.coefficients && cepstrum.coefficients <= cepstrum.mel_channels &&
              cepstrum.mel_channels <= kMostChannels,
          "it cannot take {} coefficients from {} channels; there may be {} at most",
          cepstrum.coefficients, cepstrum.mel_channels, kMostChannels);
  require(0 <= cepstrum.lowest && cepstrum.lowest < cepstrum.highest,
          "{} to {} Hz is no range of frequencies", cepstrum.lowest, cepstrum.highest);
  const Value filters = mel_filters(b, powers.dim(-1), sample_rate, cepstrum);
  const Value mels = b.matmul(b.apply(Op::kSqrt, powers), filters);
  return b.matmul(b.apply(Op::kLog, b.max(mels, kSilence)), cosine_basis(b, cepstrum));
}

}  // namespace tensorferry::lowering

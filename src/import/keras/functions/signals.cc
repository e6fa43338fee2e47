#include "import/keras/functions/signals.h"

#include <algorithm>
#include <numbers>

#include "import/lowering/fourier.h"
#include "import/lowering/slicing.h"
#include "ir/axes.h"
#include "ir/families/spatial.h"
#include "support/errors.h"

namespace tensorferry::keras {
namespace {

Value with_length(Builder& b, Value signal, Dim length) {
  return pad_or_crop(b, signal, signal.rank() - 1, 0, length - signal.dim(-1));
}

Value window_in_frame(Builder& b, const Stft& stft) {
  const Dim spare = stft.framing.length - stft.window.dim(0);
  require(stft.window.rank() == 1 && always_le(0, spare), "its window does not fit its frames");
  return b.pad_axis(stft.window, 0, floor_div(spare, 2), ceil_div(spare, 2));
}

/// The window that undoes this one, once the frames are added up.
Value synthesis_window(Builder& b, Value window, const Framing& framing) {
  const Dim overlaps = ceil_div(framing.length, framing.step);
  const Value squares = with_length(b, window * window, overlaps * framing.step);
  const Value sums = b.reduce(Op::kReduceSum, b.reshape(squares, {overlaps, framing.step}), {0});
  return window / with_length(b, b.tile(sums, {overlaps}), framing.length);
}

}  // namespace

Value padded_for_frames(Builder& b, Value signal, const Framing& framing, const Arg& filler) {
  const Dim needed = (ceil_div(signal.dim(-1), framing.step) - 1) * framing.step + framing.length;
  return b.pad_axis(signal, -1, 0, max(needed - signal.dim(-1), 0), filler);
}

Value overlap_and_add(Builder& b, Value frames, int64_t step) {
  const Framing framing(frames.dim(-1).value(), step);
  const Dim size = (frames.dim(-2) - 1) * step + framing.length;
  const Dims batch = part(frames.shape(), 0, frames.rank() - 2);
  const Value rows = b.reshape(frames, {product(batch), frames.dim(-2), framing.length});
  return b.reshape(b.fold(rows, {{framing.length, step}}, {size}), chain(batch, {size}));
}

Value window_named(Builder& b, std::string_view name, int64_t length, DType dtype) {
  require(name == "hann" || name == "hamming", "there is no window '{}'", name);
  if (length == 1) return b.full(dtype, {1}, 1);
  const double mean = name == "hann" ? 0.5 : 0.54;
  // TensorFlow makes only windows of even length periodic.
  const Value angles = 2 * std::numbers::pi * b.iota(length, dtype) / (length - length % 2);
  return mean - (1 - mean) * b.apply(Op::kCos, angles);
}

Complex spectrum_of(Builder& b, Value signal, Dim length) {
  return lowering::real_fft(b, with_length(b, signal, length), {length});
}

Value signal_of(Builder& b, Complex spectrum, Dim length) {
  const auto fit = [&](Value half) { return with_length(b, half, floor_div(length, 2) + 1); };
  return lowering::inverse_real_fft(b, each_part(spectrum, fit), {length});
}

Complex short_time_transform(Builder& b, Value signal, const Stft& stft) {
  if (stft.centred) {
    const Dims margins =
        chain(Dims(std::max<int64_t>(signal.rank() - 1, 0), 0), {stft.framing.length / 2});
    signal = lowering::mirror_pad(b, signal, margins, margins, false);
  }
  const Value frames = frames_of(b, signal, stft.framing);
  return spectrum_of(b, stft.window ? frames * window_in_frame(b, stft) : frames,
                     stft.framing.length);
}

Value inverse_short_time_transform(Builder& b, Complex spectra, const Stft& stft,
                                   std::optional<Dim> length) {
  Value frames = signal_of(b, spectra, stft.framing.length);
  if (stft.window) frames = frames * synthesis_window(b, window_in_frame(b, stft), stft.framing);
  const Value signal = overlap_and_add(b, frames, stft.framing.step);
  const int64_t margin = stft.centred ? stft.framing.length / 2 : 0;
  const Dim rest = signal.dim(-1) - margin;
  return b.slice_axis(signal, -1, margin, length ? min(*length, rest) : rest - margin);
}

}  // namespace tensorferry::keras

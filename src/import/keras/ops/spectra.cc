// Fourier transforms. Keras passes a complex tensor as the pair of its parts.
#include "import/keras/functions/invocation.h"
#include "import/keras/functions/signals.h"
#include "import/lowering/fourier.h"

namespace tensorferry::keras {
namespace {

Complex complex_pair(const Parameter& given) {
  const Parameters parts = given.items();
  require(parts.size() == 2, "it takes a real and an imaginary part");
  return {parts[0].tensor(), parts[1].tensor()};
}

Values as_pair(Complex z) { return {z.real, z.imaginary}; }

Implementation complex_transform(int64_t axes, bool inverse) {
  return [=](Builder& b, const Invocation& call) {
    return as_pair(lowering::fft(b, complex_pair(call[0]), axes, inverse));
  };
}

Values real_transform(Builder& b, const Invocation& call) {
  const Value x = call.input();
  const Parameter& length = call["fft_length"];
  return as_pair(spectrum_of(b, x, length.is_none() ? x.dim(-1) : length.size()));
}

Value inverse_real_transform(Builder& b, const Invocation& call) {
  const Complex z = complex_pair(call[0]);
  const Parameter& length = call["fft_length"];
  return signal_of(b, z, length.is_none() ? 2 * max(z.real.dim(-1) - 1, 0) : length.size());
}

Value extract_sequences(Builder& b, const Invocation& call) {
  return frames_of(b, call.input(),
                   {call["sequence_length"].integer(), call["sequence_stride"].integer()});
}

Stft stft_settings(Builder& b, const Invocation& call, DType dtype) {
  const Parameter& window = call["window"];
  return {{call["fft_length"].integer(), call["sequence_stride"].integer()},
          window.is_text()
              ? window_named(b, window.text(), call["sequence_length"].integer(), dtype)
              : window.optional(dtype),
          call["center"].flag()};
}

Values stft(Builder& b, const Invocation& call) {
  const Value x = call.input();
  return as_pair(short_time_transform(b, x, stft_settings(b, call, x.dtype())));
}

Value inverse_stft(Builder& b, const Invocation& call) {
  const Complex z = complex_pair(call[0]);
  const auto length =
      call["length"].is_none() ? std::nullopt : std::optional(call["length"].size());
  return inverse_short_time_transform(b, z, stft_settings(b, call, z.real.dtype()), length);
}

}  // namespace

void register_spectral_operations(Registry& ops) {
  define(ops, "ExtractSequences", "x, sequence_length, sequence_stride", extract_sequences);
  define(ops, "FFT", "x", complex_transform(1, false));
  define(ops, "FFT2", "x", complex_transform(2, false));
  define(ops, "IFFT2", "x", complex_transform(2, true));
  define(ops, "RFFT", "x, fft_length=None", real_transform);
  define(ops, "IRFFT", "x, fft_length=None", inverse_real_transform);
  define(ops, "STFT", "x, sequence_length, sequence_stride, fft_length, window=hann, center=True",
         stft);
  define(ops, "ISTFT",
         "x, sequence_length, sequence_stride, fft_length, length=None, window=hann, center=True",
         inverse_stft);
}

}  // namespace tensorferry::keras

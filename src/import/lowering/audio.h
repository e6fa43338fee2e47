#pragma once

#include "ir/builder.h"

// Frames of signals, and the features for speech that TensorFlow and TFLite have ops for.
namespace tensorferry::lowering {

struct Framing {
  /// Refuses numbers below 1.
  Framing(int64_t frame_length, int64_t frame_step);

  int64_t length;
  int64_t step;
};

/// [..., frames, length], of the last axis. A frame that the signal does not fill is left out.
Value frames_of(Builder& b, Value signal, const Framing& framing);

/// [channels, frames, bins] of [samples, channels]: the magnitudes, or their squares, of frames in
/// a Hann window, which are filled up to a power of two.
Value spectrogram(Builder& b, Value audio, const Framing& framing, bool squared);

struct Cepstrum {
  /// In hertz.
  double lowest;
  double highest;
  int64_t mel_channels;
  int64_t coefficients;
};
/// Mel-frequency cepstral coefficients, from squared magnitudes along the last axis.
Value mel_cepstrum(Builder& b, Value powers, Value sample_rate, const Cepstrum& cepstrum);

}  // namespace tensorferry::lowering

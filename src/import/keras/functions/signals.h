#pragma once

#include "import/lowering/audio.h"
#include "ir/families/complex.h"

// Signals along the last axis: their frames, windows and short-time Fourier transforms.
namespace tensorferry::keras {

using lowering::frames_of;
using lowering::Framing;

/// The signal with a `filler` behind it, so that each step starts a whole frame.
Value padded_for_frames(Builder& b, Value signal, const Framing& framing, const Arg& filler = 0);
/// The adjoint of frames_of.
Value overlap_and_add(Builder& b, Value frames, int64_t step);

/// The periodic "hann" or "hamming" window, as TensorFlow has it.
Value window_named(Builder& b, std::string_view name, int64_t length, DType dtype);

/// The signal is cut, or filled with zeros, to this length.
Complex spectrum_of(Builder& b, Value signal, Dim length);
Value signal_of(Builder& b, Complex spectrum, Dim length);

/// The short-time Fourier transform as Keras has it.
struct Stft {
  /// Each frame is as long as the transform.
  Framing framing;
  /// It lies in the middle of the frame. A null Value is none.
  Value window;
  /// Whether frames are centred on their steps, by mirroring the ends of the signal.
  bool centred = true;
};
Complex short_time_transform(Builder& b, Value signal, const Stft& stft);
/// Without a `length`, it gives as much of the signal as was transformed.
Value inverse_short_time_transform(Builder& b, Complex spectra, const Stft& stft,
                                   std::optional<Dim> length);

}  // namespace tensorferry::keras

// The functions of tf.signal.
#include <algorithm>
#include <bit>
#include <numbers>

#include "import/keras/functions/arrays.h"
#include "import/keras/functions/signals.h"
#include "import/keras/tf_ops/functions.h"
#include "ir/families/spatial.h"

namespace tensorferry::keras {
namespace {

Framing framing_of(const Invocation& call) {
  return {call["frame_length"].integer(), call["frame_step"].integer()};
}

Value frame(Builder& b, const Invocation& call) {
  const Framing framing = framing_of(call);
  const int64_t axis = normalize_axis(call["axis"].integer(), call.input().rank());
  Value signal = b.move_axis(call.input(), axis, -1);
  if (call["pad_end"].flag()) {
    signal = padded_for_frames(b, signal, framing, call["pad_value"].as(signal.dtype()));
  }
  return b.move_axis(b.move_axis(frames_of(b, signal, framing), -1, axis), -1, axis);
}

Value add_frames(Builder& b, const Invocation& call) {
  return overlap_and_add(b, call.input(), call["frame_step"].integer());
}

Dim transform_length(const Invocation& call, const Framing& framing) {
  if (!call["fft_length"].is_none()) return call["fft_length"].size();
  constexpr uint64_t kLongest = uint64_t{1} << 32;
  return static_cast<int64_t>(std::bit_ceil(std::min<uint64_t>(framing.length, kLongest)));
}

/// A file records a function by its name alone.
Value windowed(Builder& b, const Invocation& call, Value frames) {
  if (call["window_fn"].is_none()) return frames;
  const std::string function = call["window_fn"].text();
  const std::string name = function.substr(0, function.rfind("_window"));
  return frames * window_named(b, name, frames.dim(-1).value(), frames.dtype());
}

Operand stft(Builder& b, const Invocation& call) {
  const Framing framing = framing_of(call);
  const Value signal =
      call["pad_end"].flag() ? padded_for_frames(b, call.input(), framing) : call.input();
  const Value frames = windowed(b, call, frames_of(b, signal, framing));
  return as_operand(spectrum_of(b, frames, transform_length(call, framing)));
}

Value inverse_stft(Builder& b, const Invocation& call) {
  const Framing framing = framing_of(call);
  const Operand z = call[0].operand();
  require(any_is_complex({z}), "its input is not complex");
  const Value full = signal_of(b, {z.parts[0], z.parts[1]}, transform_length(call, framing));
  const Value frames = pad_or_crop(b, full, full.rank() - 1, 0, framing.length - full.dim(-1));
  return overlap_and_add(b, windowed(b, call, frames), framing.step);
}

/// [samples, frequencies]: the cosine transform of type 2. Its transpose is that of type 3.
Value cosine_basis(Builder& b, DType dtype, Dim size, bool is_orthonormal) {
  const Value length = b.scalar(dtype, size);
  const Value orders = b.iota(size);
  // Whole turns are taken off in integers, where that loses no digits.
  const Value steps = b.apply(Op::kRem, b.unsqueeze(2 * orders + 1, 1) * orders, 4 * size);
  const Value cosines = b.apply(Op::kCos, b.cast(steps, dtype) * (std::numbers::pi / 2) / length);
  if (!is_orthonormal) return 2 * cosines;
  return cosines * b.apply(Op::kSqrt, b.cast(b.min(orders, 1) + 1, dtype) / length);
}

/// Types 2 and 3 are each other's inverse.
Implementation cosine_transform(bool inverse) {
  return [=](Builder& b, const Invocation& call) {
    const int64_t type = call["type"].integer();
    require(type == 2 || type == 3, "only types 2 and 3 are supported");
    require(call["axis"].integer() == -1, "its axis is not -1");
    Value x = call.input();
    const Dim size = call["n"].is_none() ? x.dim(-1) : call["n"].size();
    x = pad_or_crop(b, x, x.rank() - 1, 0, size - x.dim(-1));
    const bool is_orthonormal = !call["norm"].is_none();
    const Value basis = cosine_basis(b, x.dtype(), size, is_orthonormal);
    if ((type == 2) != inverse) return tensordot(b, x, basis, {-1}, {0});
    const Value shares = b.cast(b.min(b.iota(size), 1) + 1, x.dtype()) / 2;
    return tensordot(b, x, is_orthonormal ? basis : basis * shares, {-1}, {1});
  };
}

Value mel_cepstrum(Builder& b, const Invocation& call) {
  const Value x = call.input();
  const Value scale = b.apply(Op::kRsqrt, b.scalar(x.dtype(), 2 * x.dim(-1)));
  return tensordot(b, x, cosine_basis(b, x.dtype(), x.dim(-1), false) * scale, {-1}, {0});
}

/// `direction` is 1 to move the zero frequency to the middle, and -1 to move it back.
Implementation shift_spectrum(int direction) {
  return [=](Builder& b, const Invocation& call) {
    const Operand x = call[0].operand();
    const Ints axes = call["axes"].axes_of(x.any_part());
    Dims shifts;
    for (const int64_t axis : axes)
      shifts.push_back(floor_div(x.any_part().dim(axis), 2) * direction);
    return tensorflow_op(call.layer(), "Roll", {x, b.vector(shifts), b.vector(to_dims(axes))});
  };
}

}  // namespace

void register_signal_functions(Registry& tf) {
  define_op(tf, "signal.fft", "FFT", "input");
  define_op(tf, "signal.fft2d", "FFT2D", "input");
  define_op(tf, "signal.fft3d", "FFT3D", "input");
  define_op(tf, "signal.ifft", "IFFT", "input");
  define_op(tf, "signal.ifft2d", "IFFT2D", "input");
  define_op(tf, "signal.ifft3d", "IFFT3D", "input");
  define(tf, "signal.fftshift", "x, axes=None", shift_spectrum(1));
  define(tf, "signal.ifftshift", "x, axes=None", shift_spectrum(-1));
  define(tf, "signal.frame",
         "signal, frame_length, frame_step, pad_end=False, pad_value=0, axis=-1", frame);
  constexpr std::string_view kCosines = "input, type=2, n=None, axis=-1, norm=None";
  define(tf, "signal.dct", kCosines, cosine_transform(false), "types 2 and 3");
  define(tf, "signal.idct", kCosines, cosine_transform(true), "types 2 and 3");
  define(tf, "signal.mfccs_from_log_mel_spectrograms", "log_mel_spectrograms", mel_cepstrum);
  define(tf, "signal.overlap_and_add", "signal, frame_step", partwise(add_frames));
  constexpr std::string_view kWindows = "Hann's window, Hamming's, or none";
  define(tf, "signal.stft",
         "signals, frame_length, frame_step, fft_length=None, window_fn=hann_window, pad_end=False",
         stft, kWindows);
  define(tf, "signal.inverse_stft",
         "stfts, frame_length, frame_step, fft_length=None, window_fn=hann_window", inverse_stft,
         kWindows);
}

}  // namespace tensorferry::keras

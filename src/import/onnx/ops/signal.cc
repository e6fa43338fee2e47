// Fourier transforms, windows and mel filters. A signal's last axis has its one or two parts.
#include <algorithm>
#include <numbers>

#include "import/lowering/arithmetic.h"
#include "import/lowering/fourier.h"
#include "import/lowering/shapes.h"
#include "import/onnx/registry.h"
#include "ir/families/spatial.h"

namespace tensorferry::onnx {
namespace {

Complex parts_of_signal(Builder& b, Value signal) {
  const Dim parts = signal.dim(-1);
  require(parts == 1 || parts == 2, "the last axis of {} is not 1 or 2", to_string(signal.type()));
  const Value x = lowering::widened(b, signal);
  return {b.take(x, -1, 0), parts == 2 ? b.take(x, -1, 1) : Value()};
}

Complex with_length(Builder& b, Complex z, Dim length) {
  return each_part(z, [&](Value x) { return pad_or_crop(b, x, -1, 0, length - x.dim(-1)); });
}

/// Along the last axis. The result has its parts on a new one.
Value transform(Builder& b, Complex z, Dim length, bool is_one_sided, bool is_inverse) {
  const Dim bins = is_one_sided ? floor_div(length, 2) + 1 : length;
  z = with_length(b, z, is_inverse ? bins : length);
  if (is_inverse && !z.imaginary) z.imaginary = lowering::zeros_like(b, z.real);
  if (is_inverse && is_one_sided)
    return b.unsqueeze(lowering::inverse_real_fft(b, z, {length}), -1);
  z = is_inverse ? lowering::fft(b, z, 1, /*inverse=*/true) : dft(b, z, length, bins);
  return b.stack({z.real, z.imaginary}, -1);
}

Value discrete_fourier_transform(Builder& b, const SourceNode& node) {
  const Value signal = node.input(0);
  const bool is_one_sided = node.flag("onesided");
  const bool is_inverse = node.flag("inverse");
  const auto is_signal_axis = [&](int64_t axis) { return axis + 1 < signal.rank(); };
  const auto transform_along = [&](int64_t axis) {
    require(is_signal_axis(axis), "the last axis holds the parts of complex numbers");
    const Dim size = signal.dim(axis);
    const Dim length = node.has_input(1)            ? node.dim(1, {.lower = 1})
                       : is_inverse && is_one_sided ? 2 * (size - 1)
                                                    : size;
    const Complex z = parts_of_signal(b, b.move_axis(signal, axis, -2));
    return Values{b.move_axis(transform(b, z, length, is_one_sided, is_inverse), -2, axis)};
  };
  const Dim axis =
      node.has_input(2) ? node.dim(2) : node.integer("axis", node.opset() < 20 ? 1 : -2);
  const Value y =
      lowering::along_axis(b, axis, signal.rank(), transform_along, is_signal_axis).front();
  return b.cast(y, signal.dtype());
}

Value short_time_fourier_transform(Builder& b, const SourceNode& node) {
  const Value signal = node.input(0).rank() == 2 ? b.unsqueeze(node.input(0), 2) : node.input(0);
  require(signal.rank() == 3, "the signal is {}", to_string(signal.type()));
  const Dim step = node.dim(1, {.lower = 1});
  const Dim length = node.has_input(2)   ? node.input(2).size()
                     : node.has_input(3) ? node.dim(3, {.lower = 1})
                                         : signal.dim(1);
  const Dim count = floor_div(signal.dim(1) - length, step) + 1;
  const Value starts = b.unsqueeze(b.iota(count, DType::kI32) * step, 1);
  const Value places = starts + b.iota(length, DType::kI32);
  Complex frames =
      each_part(parts_of_signal(b, signal), [&](Value x) { return b.gather(x, places, 1); });
  if (node.has_input(2)) frames = frames * lowering::widened(b, node.input(2));
  return b.cast(transform(b, frames, length, node.flag("onesided", true), false), signal.dtype());
}

/// The sum over k of `weights[k] * cos(k * phase)`.
Value cosine_window(Builder& b, const SourceNode& node, const Reals& weights) {
  const Dim size = node.dim(0, {.lower = 0});
  const DType dtype = node.dtype("output_datatype", DType::kF32);
  const Value counter = b.iota(size, dtype == DType::kF64 ? dtype : DType::kF32);
  const Value phase =
      counter * (2 * std::numbers::pi) / (node.flag("periodic", true) ? size : size - 1);
  Value sum = b.scalar(counter.dtype(), weights.front());
  for (size_t k = 1; k < weights.size(); ++k) sum = sum + b.apply(Op::kCos, phase * k) * weights[k];
  return b.cast(sum, dtype);
}

Value hann_window(Builder& b, const SourceNode& node) {
  return cosine_window(b, node, {0.5, -0.5});
}

Value hamming_window(Builder& b, const SourceNode& node) {
  if (node.opset() < 29) return cosine_window(b, node, {25.0 / 46, -21.0 / 46});
  return cosine_window(b, node, {node.real("alpha", 0.54), -node.real("beta", 0.46)});
}

Value blackman_window(Builder& b, const SourceNode& node) {
  return cosine_window(b, node, {0.42, -0.5, 0.08});
}

/// Triangles whose corners are whole bins, evenly spaced on the mel scale.
Value mel_weight_matrix(Builder& b, const SourceNode& node) {
  constexpr double kKnee = 700;
  const Dim filters = node.dim(0, {.lower = 0});
  const Dim length = node.dim(1, {.lower = 0});
  // Known corners are found in float64, as a rounding could move one to the next bin.
  const bool is_known =
      std::ranges::all_of(node.inputs(0, 5), [](Value x) { return x.constant() != nullptr; });
  const DType dtype = is_known ? DType::kF64 : DType::kF32;
  const auto real = [&](int64_t position) {
    return b.cast(b.reshape(node.input(position), {}), dtype);
  };
  const Value lowest = b.apply(Op::kLog1p, real(3) / kKnee);
  const Value step = (b.apply(Op::kLog1p, real(4) / kKnee) - lowest) / (filters + 2);
  const Value hertz = b.apply(Op::kExpm1, b.iota(filters + 2, dtype) * step + lowest) * kKnee;
  const Value corners = b.cast(b.apply(Op::kFloor, hertz * (length + 1) / real(2)), DType::kF32);
  const Value left = b.slice_axis(corners, 0, 0, filters);
  const Value centre = b.slice_axis(corners, 0, 1, filters);
  const Value right = b.slice_axis(corners, 0, 2, filters);
  const Value bin = b.unsqueeze(b.iota(floor_div(length, 2) + 1, DType::kF32), 1);
  const Value rise = b.max(centre - left, 1);
  const Value fall = b.max(right - centre, 1);
  const Value distance = b.max((centre - bin) / rise, (bin - centre) / fall);
  return b.cast(b.max(1 - distance, 0), node.dtype("output_datatype", DType::kF32));
}

}  // namespace

void register_signal(Registry& ops) {
  ops.add("DFT", discrete_fourier_transform);
  ops.add("STFT", short_time_fourier_transform);
  ops.add("HannWindow", hann_window);
  ops.add("HammingWindow", hamming_window);
  ops.add("BlackmanWindow", blackman_window);
  ops.add("MelWeightMatrix", mel_weight_matrix);
}

}  // namespace tensorferry::onnx

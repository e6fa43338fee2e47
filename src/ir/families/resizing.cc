#include "ir/families/resizing.h"

#include "ir/axes.h"
#include "ir/families/indexing.h"
#include "ir/families/sampling.h"

namespace tensorferry {

Value spread_taps(Builder& b, Value y, int64_t axis, const Taps& taps, Dim length) {
  const Value rows = b.move_axis(y, axis, 0);
  const Dims rest = part(rows.shape(), 1, rows.rank());
  Value terms = b.reshape(rows, {taps.places.dim(0), 1, product(rest)});
  if (taps.weights) terms = terms * b.cast(b.unsqueeze(taps.weights, -1), y.dtype());
  const Value sums = scatter_rows(b, b.full(y.dtype(), {length, product(rest)}, 0),
                                  clamped_index(b, taps.places, length), terms, Combine::kAdd);
  return b.move_axis(b.reshape(sums, chain({length}, rest)), 0, axis);
}

AxisResizer::AxisResizer(Builder& b, Dim length, Dim size, Alignment alignment)
    : b_(b), length_(length), alignment_(alignment), counter_(b.iota(size, DType::kF32)) {
  const Dim ends = alignment == Alignment::kCorners ? clamp(min(length, size) - 1, 0, 1) : 0;
  scale_ = b.scalar(DType::kF32, length - ends) / (size - ends);
  most_cells_ = ceil_div(length - ends, max(size - ends, 1)) + 1;
}

Value AxisResizer::resized(Value x, int64_t axis, Interpolation interpolation) const {
  // The places are not negative, and are rounded down.
  const auto read = [&](Value at) {
    return b_.gather(x, b_.min(b_.cast(at, DType::kI32), length_ - 1), axis);
  };
  if (interpolation == Interpolation::kNearest) return read(nearest_places());
  if (interpolation != Interpolation::kLinear) {
    const auto [at, weights] = taps(interpolation);
    return weighted_taps(b_, x, axis, at, weights);
  }
  // A place lies between -1 and the length. Below 0, both its neighbours are the first pixel.
  const Value place = places();
  const Dims along_axis = chain(place.shape(), Dims(x.rank() - axis - 1, 1));
  return lerp(b_.gather(x, b_.cast(place, DType::kI32), axis), read(b_.apply(Op::kCeil, place)),
              b_.reshape(b_.apply(Op::kRem, place, 1), along_axis));
}

Taps AxisResizer::taps(Interpolation interpolation) const {
  if (interpolation == Interpolation::kNearest) return {b_.unsqueeze(nearest_places(), 1), {}};
  if (interpolation == Interpolation::kLinear) return linear_taps();
  return interpolation == Interpolation::kCubic ? cubic_taps() : area_taps();
}

Value AxisResizer::places() const {
  return alignment_ == Alignment::kEdges ? (counter_ + 0.5) * scale_ - 0.5 : counter_ * scale_;
}

Value AxisResizer::nearest_places() const {
  if (alignment_ == Alignment::kCorners) return round_half_away(b_, places());
  return (alignment_ == Alignment::kEdges ? counter_ + 0.5 : counter_) * scale_;
}

Taps AxisResizer::linear_taps() const {
  const Value place = places();
  const Value below = b_.apply(Op::kFloor, place);
  const Value fraction = place - below;
  return {b_.stack({below, b_.apply(Op::kCeil, place)}, 1), b_.stack({1 - fraction, fraction}, 1)};
}

/// With kEdges, Keys' kernel over the taps inside the image; otherwise a sharper one, for which the
/// border repeats. Either is sampled at 1024 steps to the pixel.
Taps AxisResizer::cubic_taps() const {
  constexpr int kSteps = 1024;
  const Value place = b_.unsqueeze(places(), 1);
  const Value below = b_.apply(Op::kFloor, place);
  const Value fraction = b_.apply(Op::kRound, (place - below) * kSteps) / kSteps;
  const Value offsets = b_.iota(4, DType::kF32) - 1;
  const Value distance = b_.apply(Op::kAbs, offsets - fraction);
  const Value cells = below + offsets;
  if (alignment_ != Alignment::kEdges) return {cells, cubic_kernel(b_, distance, -0.75)};
  const Value inside = b_.less_equal(0, cells) & b_.less(cells, length_);
  return {cells, normalized_weights(b_, b_.select(inside, cubic_kernel(b_, distance, -0.5), 0))};
}

Taps AxisResizer::area_taps() const {
  const Value start = b_.unsqueeze(counter_ * scale_, 1);
  const Value end = b_.unsqueeze((counter_ + 1) * scale_, 1);
  const Value cells = b_.apply(Op::kFloor, start) + b_.iota(most_cells_, DType::kF32);
  const Value overlap = b_.max(b_.min(cells + 1, end) - b_.max(cells, start), 0);
  const Value in_one_cell = b_.less(cells, start) & b_.less(end, cells + 1);
  // Spare taps stay inside the span, so that they bring in no NaN from beyond it.
  return {b_.min(cells, b_.apply(Op::kCeil, end) - 1), b_.select(in_one_cell, 1, overlap / scale_)};
}

}  // namespace tensorferry

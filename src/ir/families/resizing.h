#pragma once

#include "ir/builder.h"

// Resizing one axis. Places are computed in float32 and in the order written here: their rounding
// decides ties, and shows in the result once an image is a few hundred pixels wide.
namespace tensorferry {

/// The operands of weighted_taps, [results, taps] each. No weights means ones.
struct Taps {
  Value places;
  Value weights;
};

/// The adjoint of weighted_taps, for an `axis` that had this `length`.
Value spread_taps(Builder& b, Value y, int64_t axis, const Taps& taps, Dim length);

class AxisResizer {
 public:
  AxisResizer(Builder& b, Dim length, Dim size, Alignment alignment);

  [[nodiscard]] Value resized(Value x, int64_t axis, Interpolation interpolation) const;
  /// What each result reads.
  [[nodiscard]] Taps taps(Interpolation interpolation) const;

 private:
  [[nodiscard]] Value places() const;
  [[nodiscard]] Value nearest_places() const;
  [[nodiscard]] Taps linear_taps() const;
  [[nodiscard]] Taps cubic_taps() const;
  [[nodiscard]] Taps area_taps() const;

  Builder& b_;
  Dim length_;
  Alignment alignment_;
  Value counter_;
  Value scale_;
  Dim most_cells_;
};

}  // namespace tensorferry

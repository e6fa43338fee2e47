#pragma once

#include "import/lowering/hlo/slices.h"

// Windows that slide along any axes, with sizes that may be open.
namespace tensorferry::lowering::hlo {

/// How a window slides along one axis. The operand is first padded so.
struct Slide {
  Dim size = 1;
  int64_t stride = 1;
  int64_t rate = 1;
  Padding padding;

  [[nodiscard]] Dim extent() const { return (size - 1) * rate + 1; }
  /// Over an axis of this size, which has its padding.
  [[nodiscard]] Dim positions(Dim padded) const;
  [[nodiscard]] bool is_padded() const { return padding.low != 0 || padding.high != 0; }
  /// Whether it leaves the axis as it is.
  [[nodiscard]] bool is_still() const;
  /// For a fixed size, and no interior padding.
  [[nodiscard]] WindowAxis fixed() const;
};
using Slides = std::vector<Slide>;

/// A window as the sources list it, with an entry for each axis, or none where all are the default.
struct WindowLists {
  Dims sizes;
  Ints strides;
  /// Low and high, in turn.
  Dims padding;
  Dims input_dilations;
  Ints window_dilations;
};
Slides slides_from(const WindowLists& lists);

/// Pads `x` for the window. With `keeps_margins`, the padding that a Window can have stays in
/// `slides`; all that was applied is taken out of them.
Value apply_padding(Builder& b, Value x, Slides& slides, const Arg& filler, bool keeps_margins);

/// What the windows read from an operand that has its padding. Each axis that is not still becomes
/// the positions, and then the taps.
struct Taps {
  Value elements;
  Ints axes;
};
Taps taps_of(Builder& b, Value x, const Slides& slides);

}  // namespace tensorferry::lowering::hlo

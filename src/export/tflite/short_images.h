#pragma once

#include "ir/graph.h"

// A window that is larger than its image has no position, but XNNPACK finds one. Cutting it off
// would split XNNPACK's work at every such window, so the run is made to fail instead.
namespace tensorferry::tflite {

/// Whether this is a convolution or a pool whose window may not fit an image that is not empty.
bool can_overhang(const Node& node);

/// A size that must be positive, or else the run fails.
struct SizeDemand {
  Dim positions;
  /// That of the images which have the size.
  Dim batch;
  /// If it is not null, the size is positive just where this symbol is at least `least`.
  const Atom* symbol = nullptr;
  int64_t least = 0;

  /// Whether it holds just if these images have `least` pixels along `axis`, and that shows in a
  /// GATHER, which checks its indices only if it has something to copy.
  [[nodiscard]] bool is_met_by_axis(Value images, int64_t axis) const;
};

/// Those of the region's own windows, which must have a position, and of its means, which must have
/// a term.
std::vector<SizeDemand> size_demands_in(const Region& region);

/// Whether a window may meet an empty batch, whose height and width XNNPACK leaves unset.
bool can_slide_over_nothing(const Region& region);

}  // namespace tensorferry::tflite

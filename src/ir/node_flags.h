#pragma once

#include <cstdint>

namespace tensorferry {

/// What passes and targets note on a node of any op. A node that is made anew from the attributes
/// of another keeps its flags.
enum class NodeFlag : uint8_t {
  /// The corners at which kernels fail are taken care of: NaN, no elements, the lowest integer
  /// over -1. So no target puts a guard round it.
  kGuarded,
  /// A scatter whose indices are all different, so that the order of its updates cannot matter.
  kDistinctPlaces,

  // How closely a float node must be computed, given what reads it. "Equal up to rounding" is
  // false ahead of a floor, a comparison, a logarithm or a ranking. mark_precision sets these.
  kExact,       // It must round as written: nothing may be folded into it, or take its place.
  kSignedZero,  // Something divides by it, and so tells -0.0 from 0.0.
  kGate,        // A sigmoid for which a small absolute error is enough.
  kAnySize,     // A root whose operand may be of any size, as an input or a power is.
  kMagnified,   // Its tiny values count by their own digits: a small absolute error is too much.

  // What a target has done about a node, so that it does not do so again.
  kChannelsFirst,  // Images are so, and filters are [outputs, inputs / groups, kernel...].
  kNanRestored,    // The nodes after it put back the NaN that its kernel loses.
  kWithoutNan,     // Its operand holds no NaN.
  kAxisPadded,     // The axis that it searches is never empty.
  kSmallAngles,    // A sine or cosine of angles that a fast kernel gets right.
  kSumsDirectly,   // A sum that is left to the kernel, however long it turns out.
  kAsArithmetic,   // A dequantize that is written as a cast and a product.
  kOnlyCounts,     // A nonzero of which only the number of rows is used.
  kCount,
};

}  // namespace tensorferry

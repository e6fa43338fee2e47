#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "shape/dim.h"

// Shapes as the user spells them: x=N<=128,32*h,W,3.
namespace tensorferry {

/// A number if `symbol` is empty, and otherwise `number` times that symbol.
struct SizeSpec {
  int64_t number = 1;
  std::string symbol;
  int64_t symbol_bound = Bounds::kNoUpper;
};

/// No value for a size that is left to the model: -1, ? or None.
using SizeSpecs = std::vector<std::optional<SizeSpec>>;

struct ShapeSpec {
  std::string input;  // Empty if it was left out.
  SizeSpecs sizes;
};

/// Throws UsageError.
ShapeSpec parse_shape_spec(std::string_view text);

/// The usual name of an axis, such as H for axis 1 of 4.
std::string conventional_axis_name(int64_t axis, int64_t rank, bool channels_first = false);

}  // namespace tensorferry

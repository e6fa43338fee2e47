#pragma once

#include "import/onnx/source_node.h"

// The sizes and scales of a Resize or an Upsample, from whichever of the two the node gives.
namespace tensorferry::onnx {

struct ResizedAxis {
  int64_t axis;
  Dim from;
  Dim to;
  /// A float32 scalar.
  Value scale;
  /// Whether the scale is `to` over `from`. One that is given may have a part of a pixel left over.
  bool scale_is_ratio;
  /// The ends of the region to crop, as shares of the axis.
  Value start;
  Value end;
};

/// Those that change. With `crops`, it reads the node's region too.
std::vector<ResizedAxis> resized_axes(Builder& b, const SourceNode& node, bool crops);

/// A float scalar that is not negative, rounded down.
Dim floored_size(Builder& b, Value real);

}  // namespace tensorferry::onnx

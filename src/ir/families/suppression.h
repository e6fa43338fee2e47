#pragma once

#include "ir/builder.h"

namespace tensorferry {

/// Greedy non-maximum suppression for each image and class. All values are float32.
struct Suppression {
  /// [images, boxes, 4]: two opposite corners, in either order.
  Value boxes;
  /// [images, classes, boxes].
  Value scores;
  /// The most boxes to keep for one image and class.
  Dim limit;
  /// A kept box drops those whose intersection over union with it is above this scalar.
  Value iou_threshold;
  /// Only scores above this scalar count.
  Value score_threshold;
  /// Optional. Where this scalar is positive, a kept box drops none, but multiplies their scores by
  /// exp(-iou^2 / (2 sigma)).
  Value sigma;
  /// With this, a kept box drops those above the threshold whatever `sigma` is.
  bool always_drops = false;
};

/// int64[count, 3]: image, class and box of those kept. They come by image and class, then best
/// first, and the lower index first among equals. With `sigma`, their final scores follow.
Values suppress(Builder& b, const Suppression& settings);

}  // namespace tensorferry

#pragma once

#include "ir/families/sampling.h"
#include "ir/families/suppression.h"

// Resizing images, and choosing among the boxes found in them.
namespace tensorferry::lowering {

/// From the two flags by which TensorFlow's formats tell it.
Alignment alignment_from(bool align_corners, bool half_pixel_centers);
/// The result is float32, unless it takes the nearest pixel.
Value resize_image(Builder& b, Value x, const Dims& sizes, Interpolation interpolation,
                   Alignment alignment);

/// Each has an entry for the height and one for the width.
struct Resampling {
  Dims sizes;
  Value scales;
  Value shifts;
  /// Such as "lanczos3", "triangle" or "keyscubic".
  std::string filter;
  /// Whether the filter widens where the image shrinks.
  bool antialias = true;
};
/// Scales and shifts float32 images. What lies outside them is 0.
Value resample(Builder& b, Value x, const Resampling& to);

/// The adjoints of those two, for images that had these spatial `sizes`.
Value resize_gradient(Builder& b, Value dy, const Dims& sizes, Interpolation interpolation,
                      Alignment alignment);
Value resample_gradient(Builder& b, Value dy, const Dims& sizes, const Resampling& to);

/// Suppresses within `each` class, and lists the best `size` boxes of all classes for each image.
/// Here the boxes are [images, boxes, 1 or classes, 4] and the scores [images, boxes, classes].
/// Gives boxes, scores and classes, padded with zeros, and how many there are. With `clips`, the
/// boxes are kept between 0 and 1.
Values best_detections(Builder& b, const Suppression& each, Dim size, bool clips);

}  // namespace tensorferry::lowering

#pragma once

#include "ir/builder.h"

// Reading images between their pixels, at places that differ along all axes at once.
namespace tensorferry::onnx {

/// One of the pixels along an axis that a place mixes.
struct Tap {
  Value index;  // int32
  Value weight;
};
using Taps = std::vector<Tap>;

// Places are floats, and count pixels from 0.
Taps nearest_taps(Builder& b, Value places);
Taps linear_taps(Builder& b, Value places);
Taps cubic_taps(Builder& b, Value places);

/// For each choice of one tap on every spatial axis, its pixels times its weights: [..., channels].
/// `image` says from which of the channels-last `images`, and broadcasts with the taps. What lies
/// outside an image is 0.
Values weighted_pixels(Builder& b, Value images, Value image, const std::vector<Taps>& axes);

/// Joins them with `op`.
Value join_pixels(Builder& b, Op op, const Values& pixels);

}  // namespace tensorferry::onnx

#pragma once

#include "ir/builder.h"

// ONNX's conventions for axes and indices. Lists of axes are int64 vectors, constant or not.
namespace tensorferry::onnx {

/// ONNX's images have their channels second, and the IR's have them last.
inline Value channels_last(Builder& b, Value x) { return b.move_axis(x, 1, -1); }
inline Value channels_first(Builder& b, Value x) { return b.move_axis(x, -1, 1); }

/// A vector, shaped to broadcast along this axis of a tensor of this rank.
Value along(Builder& b, Value vector, int64_t axis, int64_t rank);

/// Indices as places, where negative ones count from the end of an axis of this size.
Value from_start(Builder& b, Value indices, const Arg& size);

/// `usual` with `values` in the places that `axes` name, or else in its first places.
Dims for_axes(Builder& b, Dims usual, Value axes, const Dims& values);

/// bool[rank]: whether `axes` name each axis.
Value names_axis(Builder& b, Value axes, int64_t rank);

}  // namespace tensorferry::onnx

#pragma once

#include "ir/builder.h"

namespace tensorferry {

/// A kConvTranspose node as one that keeps its full result, and the cropping after it.
Value conv_transpose_then_crop(Builder& b, const Node& node);

}  // namespace tensorferry

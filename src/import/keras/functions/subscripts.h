#pragma once

#include "import/keras/functions/parameter.h"

// Python's square brackets, as TensorFlow's tensors have them.
namespace tensorferry::keras {

/// `x[key]`, for a mask, or for integers, slices, None and the ellipsis.
Value subscript(Builder& b, Value x, const Parameter& key);

/// The slices of `x` at which `mask` is true. Its axes, which start at `axis`, become one.
Value boolean_mask(Builder& b, Value x, Value mask, int64_t axis = 0);

}  // namespace tensorferry::keras

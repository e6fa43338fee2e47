#pragma once

#include "ir/builder.h"

// Each gives `y` as a composite op, or a null Value if it is something else. `y` is a float node
// that is not in the graph yet, and the result may have yet to be broadcast to its shape.
namespace tensorferry {

/// Gelu, the hard sigmoid and hard swish, leaky and parametric ReLU, and clamps.
Value as_activation(Builder& b, Value y);

/// Layer normalization and softmax.
Value as_normalization(Builder& b, Value y);

}  // namespace tensorferry

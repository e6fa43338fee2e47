#pragma once

#include "ir/builder.h"
#include "passes/passes.h"

// Each gives `y` as a composite op, or a null Value if it is something else. `y` is a float node
// that is not in the graph yet, and the result may have yet to be broadcast to its shape.
namespace tensorferry {

/// A minimum and a maximum with numbers, in either order.
Value as_clamp(Builder& b, Value y);

/// Gelu, the hard sigmoid and hard swish, and leaky and parametric ReLU.
Value as_activation(Builder& b, Value y, bool assume_finite);

/// Layer normalization and softmax.
Value as_normalization(Builder& b, Value y);

/// The next two give a null Value too if the op is not wanted.
Value as_rms_norm(Builder& b, Value y, const IsWanted& is_wanted);
Value as_rotary(Builder& b, Value y, const IsWanted& is_wanted);

/// A composite rounds otherwise than what it replaces, and may give a zero another sign.
inline bool must_stay_as_written(const Node& node) {
  return node.has(NodeFlag::kExact) || node.has(NodeFlag::kSignedZero);
}

}  // namespace tensorferry

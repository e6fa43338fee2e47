#pragma once

#include "ir/families/attention.h"
#include "passes/composites/composites.h"

namespace tensorferry {

/// `x` broadcasts against the shape `from` but for its last axis. The result does so against `to`,
/// and is stretched only along the axes that the reshape joins or splits.
Value reshaped_alike(Builder& b, Value x, const Dims& from, const Dims& to);

/// An attention whose operands have any leading axes, which broadcast as those of a matrix product
/// do, as the op. `shape` is that of the result. A null Value if that op is not wanted.
Value attend_in_heads(Builder& b, Attention attention, const Dims& shape,
                      const IsWanted& is_wanted);

}  // namespace tensorferry

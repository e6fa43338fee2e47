#pragma once

#include "ir/builder.h"

namespace tensorferry {

/// The most elements that a tensor may have for them to be tracked symbolically.
constexpr int64_t kMostKnownDims = 256;

/// The result of a typed node whose operands are constants or symbolic integers, or a null Value.
/// It declines where the result would make the file much larger.
Value fold_node(Builder& b, const Node& node);

/// An elementwise op or a step of a reduction on two sizes, if the result is a size too. A unary op
/// ignores `y`.
std::optional<Dim> compute_size(Op op, Dim x, Dim y);

}  // namespace tensorferry

#pragma once

#include "ir/builder.h"

// How an op runs on operands that are stored with their axes in another order. A layout is that
// order: `stored = transpose(value, layout)`.
namespace tensorferry {

/// Whether `permuted_op` can run the node. Its result has the rank of its data.
bool runs_in_other_layouts(const Node& node);

/// Such a node runs in any layout, except that a matrix product keeps its matrices last.
bool runs_in(const Node& node, const Ints& layout);

/// How many of such a node's first operands take its layout; the others stay as they are.
size_t permuted_operand_count(const Node& node);

/// The node's result, stored in `layout`, from operands that are stored so.
Value permuted_op(Builder& b, const Node& node, const Values& operands, const Ints& layout);

/// The layout that a reshape from `from` to `to` gives data stored in `layout` without moving it.
/// None if the reshape merges axes that are not stored next to each other.
std::optional<Ints> layout_after_reshape(const Dims& from, const Dims& to, const Ints& layout);

}  // namespace tensorferry

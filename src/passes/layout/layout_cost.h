#pragma once

#include "ir/axes.h"
#include "ir/graph.h"

// What a layout costs, in bytes moved. permuted_op.h says what a layout is.
namespace tensorferry {

inline Ints plain_layout(int64_t rank) { return axis_range(0, rank); }

/// The layout in which the data of `x` already exists.
Ints stored_layout(Value x);

/// Whether two layouts differ only in where they put axes of size 1.
bool same_storage(const Dims& shape, Ints a, Ints b);

/// Where no data moves, a reshape may still be needed. `reshape_cost` decides between equals.
double cost_of_change(const Type& type, const Ints& from, const Ints& to, double reshape_cost);

/// What the node loses in this layout by working on only a few bytes at a time.
double overhead_of(const Node& node, const Ints& layout);

}  // namespace tensorferry

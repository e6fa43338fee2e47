#pragma once

#include "ir/builder.h"
#include "ir/families/indexing.h"

// Forms that the runtimes with few kernels share. They need fixed sizes.
namespace tensorferry::tflite {

/// Whether no size of the node's operands and results depends on data.
bool has_fixed_sizes(const Node& node);

/// The node with constants for its empty tensors, so that they fold. Nothing if it has none.
Values without_empty_tensors(Builder& b, const Node& node);

/// For one that is too long to have been folded.
Values iota_as_constant(Builder& b, const Node& node);

/// For constant rows. Each comes from the last update to it, or else from where it is.
Value replace_known_rows(Builder& b, const RowScatter& scatter);

/// A kCumSum node of integers. Each step doubles the number of elements that a total covers.
Values add_up_integers(Builder& b, const Node& node);

}  // namespace tensorferry::tflite

#pragma once

#include "import/tf/source_node.h"

// tf.map_fn packs the rows of a ragged tensor into a vector of variants. Here that is a list of the
// rows, and one variant is just its row.
namespace tensorferry::tf {

/// The shape of such a vector, or nothing for any other operand.
std::optional<Dims> shape_of_packed_rows(Builder& b, const Operand& operand);

/// Whether the elements of the node's list are variants.
inline bool lists_variants(const SourceNode& node) {
  return node.has("element_dtype") && node.type("element_dtype") == DataType::kVariant;
}

}  // namespace tensorferry::tf

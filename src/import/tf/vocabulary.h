#pragma once

#include "import/tf/source_node.h"

namespace tensorferry::tf {

/// The keys and the values that an InitializeTableFromTextFile node reads, as these dtypes.
/// Refuses a file outside the model's folder, since its content would end up in the output.
std::pair<Tensor, Tensor> read_vocabulary(const SourceNode& node, DType keys, DType values);

}  // namespace tensorferry::tf

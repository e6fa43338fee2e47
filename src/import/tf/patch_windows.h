#pragma once

#include "import/tf/source_node.h"

// `node` is an ExtractImagePatches or an ExtractVolumePatches, of which only the attributes count.
namespace tensorferry::tf {

Value take_patches(Builder& b, const SourceNode& node, Value x);

/// The adjoint, for an `x` with these spatial `sizes`.
Value fold_patches(Builder& b, const SourceNode& node, Value patches, const Dims& sizes);

}  // namespace tensorferry::tf

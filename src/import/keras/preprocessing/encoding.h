#pragma once

#include "import/keras/layer_call.h"

namespace tensorferry::keras {

/// The layer's `output_mode`, under its present name.
std::string output_mode(const LayerCall& layer, std::string_view fallback = "int");

struct Encoding {
  /// "int", "one_hot", "multi_hot" or "count".
  std::string mode;
  Dim depth;
  DType dtype;
  /// What each occurrence counts for, if not for 1.
  Value weights;
};
/// A category beyond the depth is left out. The result is dense, also where Keras's is sparse.
Value encode_categories(Builder& b, const LayerCall& layer, Value categories,
                        const Encoding& encoding);

}  // namespace tensorferry::keras

#pragma once

#include "import/keras/layer_call.h"

namespace tensorferry::keras {

/// What TextVectorization looks up.
struct Tokens {
  Value values;
  /// Null if the values have the shape of the result. Otherwise they are a vector, and these cut it
  /// into a row for each element of `shape`.
  Value row_splits;
  Dims shape;

  /// `each` has something for each of the values. Short rows are filled up.
  [[nodiscard]] Value as_dense(Builder& b, const LayerCall& layer, Value each,
                               int64_t filler) const;
};

/// Standardizes and splits the layer's input, and makes its n-grams.
Tokens tokenize(Builder& b, const LayerCall& layer);

}  // namespace tensorferry::keras

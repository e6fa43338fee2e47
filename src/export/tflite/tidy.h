#pragma once

#include "formats/tflite/model.h"

namespace tensorferry::tflite {

/// Drops the operators that neither an output nor one of `checks` needs, and fuses biases and
/// activations into those before.
void tidy(Subgraph& subgraph, const std::vector<TensorInfo>& tensors, const Ids& checks = {});

}  // namespace tensorferry::tflite

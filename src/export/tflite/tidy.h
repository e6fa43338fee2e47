#pragma once

#include "formats/tflite/model.h"

namespace tensorferry::tflite {

/// Drops the operators that no output needs, and fuses biases and activations into those before.
void tidy(Subgraph& subgraph, const std::vector<TensorInfo>& tensors);

}  // namespace tensorferry::tflite

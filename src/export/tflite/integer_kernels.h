#pragma once

#include "export/tflite/small_weights.h"

namespace tensorferry::tflite {

/// Turns DEQUANTIZE, a float operator and QUANTIZE into one operator on integers, wherever the
/// builtin has a kernel for their dtypes and scales. The others go on computing in float32.
void use_integer_kernels(Model& model, StoredForms& stored);

}  // namespace tensorferry::tflite

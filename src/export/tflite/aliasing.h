#pragma once

#include "formats/tflite/model.h"

namespace tensorferry::tflite {

/// Keeps LiteRT from computing in place over a tensor that is still needed.
void protect_aliased_tensors(Model& model);

}  // namespace tensorferry::tflite

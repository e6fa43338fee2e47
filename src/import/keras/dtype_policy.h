#pragma once

#include "formats/common/element_type.h"
#include "formats/keras/model.h"

namespace tensorferry::keras {

/// The type of this name, as NumPy spells it. `ElementType::dtype` refuses one that the IR lacks.
ElementType element_type_named(const std::string& name);

/// What a layer's `dtype` argument says.
struct DTypePolicy {
  /// The dtype that it computes in: float16 under "mixed_float16".
  ElementType compute = DType::kF32;
  /// Such as "int8" or "int4/128". Empty unless its weights are quantized.
  std::string quantization;
  /// Whether its variables are float32 all the same.
  bool is_mixed = false;
};
DTypePolicy policy_of(const Layer& layer);

}  // namespace tensorferry::keras

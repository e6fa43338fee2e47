#pragma once

#include "formats/mlir/stored_module.h"
#include "import/common/operand.h"

// Between the types that a module declares and the operands that stand for its values. A quantized
// tensor is held as the reals that it stands for, and a token as a boolean.
namespace tensorferry::stablehlo {

inline bool is_token(const mlir::StoredType& type) {
  return type.kind == mlir::StoredType::Kind::kToken;
}
inline Value token(Builder& b) { return b.scalar(DType::kBool, 0); }

/// The type of a tensor's elements in a file and at a model's endpoints.
inline ElementType stored_element(const mlir::StoredType& type) {
  return type.quantization ? type.quantization->storage : type.element;
}
/// Both leave a tensor as it is unless `type` is quantized.
Operand stored_to_held(Builder& b, const Operand& stored, const mlir::StoredType& type);
Operand held_to_stored(Builder& b, const Operand& held, const mlir::StoredType& type);

/// Refuses an operand that contradicts `type`, and gives it the fixed sizes of that.
Operand conformed(Builder& b, Operand operand, const mlir::StoredType& type);

}  // namespace tensorferry::stablehlo

#pragma once

#include "formats/tf/checkpoint/checkpoint.h"
#include "formats/tf/data_type.h"
#include "import/tf/operand.h"
#include "ir/builder.h"

// TensorFlow's dtypes and stored tensors, in the IR's terms.
namespace tensorferry::tf {

/// For a complex type, that of its parts. Refuses types that the IR lacks.
DType element_dtype(DataType type);
DataType data_type_of(const Operand& operand);

Operand import_constant(Builder& b, const TensorData& data);
/// Large tensors are not read until they are written out.
Operand import_saved_tensor(Builder& b, const SavedTensor& saved);

/// In files and at a model's endpoints, a complex tensor has a last axis of two reals.
Operand from_pairs(Builder& b, Value pairs);
/// A real tensor as it is, and a complex one as pairs.
Value to_pairs(Builder& b, const Operand& operand);

}  // namespace tensorferry::tf

#include "import/stablehlo/numbers.h"

#include "ir/families/quantization.h"

namespace tensorferry::stablehlo {
namespace {

Quantization parameters_of(const mlir::Quantization& declared) {
  return {declared.scales, declared.zero_points, declared.axis.value_or(0)};
}

/// The IR quantizes to 8 or 16 bits. Sums of products have 32, and are rounded in floats.
Value wide_integers(Builder& b, Value reals, const mlir::Quantization& declared) {
  const Ints shape = parameter_shape(parameters_of(declared), reals);
  require(element_count(shape) == std::ssize(declared.scales), "the scales do not fit their axis");
  const Value scales = b.constant(Tensor::of_reals(DType::kF64, shape, declared.scales));
  const Value zeros = b.constant(Tensor::of_ints(DType::kF64, shape, declared.zero_points));
  const Value steps = b.apply(Op::kRound, b.cast(reals, DType::kF64) / scales + zeros);
  return b.cast(b.clamp(steps, declared.lowest, declared.highest), declared.storage);
}

}  // namespace

Operand stored_to_held(Builder& b, const Operand& stored, const mlir::StoredType& type) {
  if (type.quantization == nullptr || stored.failed()) return stored;
  const Value integers = b.cast(stored.tensor(), type.quantization->storage);
  return b.cast(dequantize(b, integers, parameters_of(*type.quantization)), type.element.dtype());
}

Operand held_to_stored(Builder& b, const Operand& held, const mlir::StoredType& type) {
  if (type.quantization == nullptr || held.failed()) return held;
  const mlir::Quantization& declared = *type.quantization;
  const Value reals = b.cast(held.tensor(), DType::kF32);
  const Quantization parameters = parameters_of(declared);
  if (reals.is(Op::kDequantize) && reals.input(0).dtype() == declared.storage &&
      quantization_of(*reals.node) == parameters) {
    return reals.input(0);
  }
  if (size_of(declared.storage) > 2) return wide_integers(b, reals, declared);
  const Value integers = quantize(b, reals, parameters, declared.storage);
  const bool is_whole_range =
      integer_range(declared.storage) == std::pair(declared.lowest, declared.highest);
  return is_whole_range ? integers : b.clamp(integers, declared.lowest, declared.highest);
}

Operand conformed(Builder& b, Operand operand, const mlir::StoredType& type) {
  if (operand.failed() || is_token(type)) return operand;
  const DType dtype = type.element.dtype();
  require(operand.is_data() && operand.type() == type.element,
          "a value of type {} is declared as {}", name_of(operand.any_part().dtype()),
          type.element.is_complex() ? type.element.name : name_of(dtype));
  if (!type.shape) return operand;
  for (Value& part : operand.parts) {
    Dims shape = part.shape();
    if (shape.size() != type.shape->size()) {
      refuse("a value of shape {} is declared to have {} axes", to_string(shape),
             type.shape->size());
    }
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if ((*type.shape)[axis] >= 0) shape[axis] = (*type.shape)[axis];
    }
    if (shape != part.shape()) part = b.assume(part, shape);
  }
  return operand;
}

}  // namespace tensorferry::stablehlo

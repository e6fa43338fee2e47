#pragma once

#include "formats/onnx/stored_model.h"
#include "import/common/operand.h"

// What flows along an edge of an ONNX graph besides plain tensors.
namespace tensorferry::onnx {

/// An operand that is left out, or an optional that is empty. A full one is just its content.
Operand no_value();
bool is_no_value(const Operand& operand);

/// A sequence of known length: a handle whose parts are the elements. One whose length depends on
/// the run is a List.
Operand sequence_of(Values elements);
bool is_sequence(const Operand& operand);
/// A List with an element for each row.
Operand list_of_rows(Builder& b, Value rows);
/// A sequence as a List, which can grow in a loop. Any other operand comes back as it is.
Operand growable(Builder& b, const Operand& operand);

/// Integers of 2 or 4 bits take a byte each, in a tensor whose `name` is that of their type.
Operand narrow_operand(Value bytes, const std::string& type);
/// None for any other operand.
std::optional<NarrowIntegers> narrow_type_of(const Operand& operand);

/// Refuses a type that the IR lacks.
Operand constant_operand(Builder& b, const StoredTensor& tensor);

/// Why the model cannot end in this operand, if it cannot.
std::optional<Refusal> refusal_of_output(const Operand& operand);

}  // namespace tensorferry::onnx

#pragma once

#include "import/keras/functions/invocation.h"

// Functions of a complex tensor, which Keras and TensorFlow both extend to real ones.
namespace tensorferry::keras {

Value real_part(Builder& b, const Invocation& call);
Value imaginary_part(Builder& b, const Invocation& call);
Value absolute_value(Builder& b, const Invocation& call);
/// That of integers is float32.
Value phase_angle(Builder& b, const Invocation& call);
Operand complex_conjugate(Builder& b, const Invocation& call);

}  // namespace tensorferry::keras

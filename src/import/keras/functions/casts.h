#pragma once

#include "import/keras/functions/invocation.h"

namespace tensorferry::keras {

/// A cast that stops at the ends of the dtype's range.
Value saturating_cast(Builder& b, Value x, DType dtype);

// These cast the first parameter to the one named `dtype`.

/// A dtype of None is its own.
Operand cast_parameter(Builder& b, const Invocation& call);
Value saturate_parameter(Builder& b, const Invocation& call);

}  // namespace tensorferry::keras

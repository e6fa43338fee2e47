#pragma once

#include "import/keras/functions/invocation.h"

// The functions of TensorFlow that Keras 2 records as layers.
namespace tensorferry::keras {

/// By the name that a TFOpLambda gives, such as "math.add" or "compat.v1.shape".
const Registry& tensorflow_functions();

/// Adds a function that is just one op of TensorFlow.
///
/// The parameters before the signature's lone star are the op's operands, and those behind it its
/// attributes. Constants take on the dtype of the other operands, unless an annotation says
/// otherwise: `own` keeps their own, and `float` is float32. A `list` is several operands.
void define_op(Registry& functions, std::string_view names, std::string_view op,
               std::string_view signature);

}  // namespace tensorferry::keras

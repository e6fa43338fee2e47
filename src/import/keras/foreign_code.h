#pragma once

#include "formats/keras/model.h"
#include "support/errors.h"

// Refusals of what only Keras can run. Mostly that is Python code which the file merely names.
namespace tensorferry::keras {

/// Of a layer that has no translator, or of a subclassed model.
Refusal refusal_of_unknown(const Layer& layer);
/// Of something of Keras's or TensorFlow's own, such as "tf.linalg.svd".
Refusal refusal_of_built_in(std::string_view what);
/// `role` is such as "activation".
Refusal refusal_of_function(std::string_view role, std::string_view name);
/// Of a layer whose arguments or weights are not those of the built-in class of its name.
Refusal refusal_of_lookalike(const std::string& reason);

}  // namespace tensorferry::keras

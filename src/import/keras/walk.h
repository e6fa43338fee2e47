#pragma once

#include "import/keras/layer_call.h"

// Running the layers of a model, each once its inputs are there.
namespace tensorferry::keras {

/// "dense:0" for a layer's first call, and "dense#1:0" for its second.
std::string path_of(const Layer& model, const TensorRef& tensor);

/// The outputs of a model inside another.
MaskedTensors call_model(const Site& site, const Layer& model, const MaskedTensors& inputs);

/// The tensors at these paths of the outermost model, whose inputs have been fed.
Operands compute_tensors(const Session& session, const Layer& model,
                         const std::vector<std::string>& paths);

}  // namespace tensorferry::keras

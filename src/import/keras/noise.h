#pragma once

#include "import/keras/layer_call.h"

// The random numbers of a layer. With a seed, those of Keras 3 are what it draws on TensorFlow, and
// the number of draws so far is state. Others have only the right distribution.
namespace tensorferry::keras {

/// From 0 to below 1.
Value uniform_noise(const LayerCall& layer, const Type& type);
Value normal_noise(const LayerCall& layer, const Type& type);

}  // namespace tensorferry::keras

#pragma once

#include "import/keras/layer_call.h"

namespace tensorferry::keras {

/// Calls a layer, an operation or a model as Keras does: with its casts and its rule for masks.
MaskedTensors call_layer(const Site& site, const Layer& layer, Arguments arguments);

/// Whether it has a translator.
bool is_known(const Layer& layer, const Session& session);

}  // namespace tensorferry::keras

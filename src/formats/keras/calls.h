#pragma once

#include "formats/keras/model.h"

// How the layers of a model are connected. These throw Damage, or the JSON library's errors.
namespace tensorferry::keras {

/// Gives a Functional model, which has its layers, their calls and its own inputs and outputs.
/// `inbound_nodes` has an item for each layer.
void connect_functional(Layer& model, const Json& inbound_nodes, Version version);

/// As that, for a Sequential one whose first layer is an InputLayer.
void connect_sequential(Layer& model);

}  // namespace tensorferry::keras

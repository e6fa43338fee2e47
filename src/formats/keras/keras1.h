#pragma once

#include "formats/keras/model.h"

namespace tensorferry::keras {

/// Gives a layer of Keras 1, or the Merge layer of an early Keras 2, the class and the arguments
/// that took their place. What has no exact successor stays, for the importer to refuse.
void upgrade_config(Layer& layer, Version version);

}  // namespace tensorferry::keras

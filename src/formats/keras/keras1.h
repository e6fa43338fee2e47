#pragma once

#include "formats/keras/model.h"

namespace tensorferry::keras {

/// Gives a layer of Keras 1, or the Merge layer of an early Keras 2, the class and the arguments
/// that took their place. What has no exact successor stays, for the importer to refuse.
void upgrade_config(Layer& layer, Version version);

/// Keras 1 did not record where the channels are for layers that pad, crop or repeat. Those of an
/// upgraded model take that from its other layers.
void complete_data_formats(Layer& model);

}  // namespace tensorferry::keras

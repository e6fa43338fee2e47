#pragma once

#include "import/keras/layer_call.h"

namespace tensorferry::keras {

/// Refuses a layer that augments its images even at inference.
void require_inference(const LayerCall& layer);

}  // namespace tensorferry::keras

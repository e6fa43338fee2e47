#pragma once

#include "import/keras/layer_call.h"

namespace tensorferry::keras {

/// The int64 bin of each integer or string: by SipHash if the layer has a `salt`, else by FarmHash.
Value hash_to_bins(const LayerCall& layer, Value x, int64_t bins);

}  // namespace tensorferry::keras

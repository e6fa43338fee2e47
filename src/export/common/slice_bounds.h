#pragma once

#include "shape/dim.h"

namespace tensorferry {

/// A place along an axis of this size, for a slice that clamps its bounds and counts negative ones
/// from the end, so that many places need no computing. The end itself is Bounds::kNoUpper.
Dim as_slice_bound(Dim place, Dim size);

}  // namespace tensorferry

#pragma once

#include "passes/quantize/placement.h"

namespace tensorferry::quantizer {

/// Gives each layer and each activation the name that a calibration knows it by: that of its source
/// node. Where several share one, each also gets a digest of how it is computed there. Their order
/// would not do, since it depends on the compiler that built us, and may change with a release.
void give_names(const Graph& graph, Placement& placement);

}  // namespace tensorferry::quantizer

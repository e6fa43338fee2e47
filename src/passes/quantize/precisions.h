#pragma once

#include "passes/quantize/placement.h"

namespace tensorferry::quantizer {

/// That of each node of the main region, by its first result. A node that only passes integers on
/// is no wider than what it is given, nor than its readers need.
ValueMap<Precision> choose_precisions(const Graph& graph, const Target& target,
                                      const Placement& placement, const Scheme& scheme);

}  // namespace tensorferry::quantizer

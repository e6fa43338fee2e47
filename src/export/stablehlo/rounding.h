#pragma once

#include <unordered_set>

#include "ir/graph.h"

namespace tensorferry::stablehlo {

/// The steps of floating-point arithmetic that lead up to a rounding to whole numbers.
///
/// XLA regroups arithmetic and fuses products into sums. That moves only the last bit, but here the
/// last bit decides ties, and so which pixel is read or which level a number is quantized to.
std::unordered_set<const Node*> find_steps_before_rounding(const Region& main);

}  // namespace tensorferry::stablehlo

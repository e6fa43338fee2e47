#pragma once

#include "import/tf/operand.h"

namespace tensorferry::tf {

/// The nodes that were refused, among those that the failed operands depend on.
std::vector<const Failure*> refusals_behind(const Operands& failed);

/// The same as obstacles. Those with no better advice say where to cut the model.
std::vector<Obstacle> obstacles_behind(const Operands& failed);

}  // namespace tensorferry::tf

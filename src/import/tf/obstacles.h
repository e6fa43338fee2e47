#pragma once

#include <unordered_map>

#include "import/tf/operand.h"

namespace tensorferry::tf {

/// The tensors at which a model can be cut, by path.
using Tensors = std::unordered_map<std::string, Operand>;

/// The nodes that were refused, among those that the failed operands depend on.
std::vector<const Failure*> refusals_behind(const Operands& failed);

/// The same as obstacles. Those with no better advice say where to cut the model.
std::vector<Obstacle> obstacles_behind(const Operands& failed, const Tensors& tensors);

}  // namespace tensorferry::tf

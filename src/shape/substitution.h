#pragma once

#include <unordered_map>

#include "shape/dim.h"

namespace tensorferry {

using Substitution = std::unordered_map<const Atom*, Dim>;

/// `dim` with these symbols replaced, simplified anew.
Dim substitute(Dim dim, const Substitution& symbols);

}  // namespace tensorferry

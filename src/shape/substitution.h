#pragma once

#include <unordered_map>

#include "shape/dim.h"

namespace tensorferry {

using Substitution = std::unordered_map<const Atom*, Dim>;

/// `dim` with these symbols replaced, simplified anew.
Dim substitute(Dim dim, const Substitution& symbols);

/// The factors of one of the terms of `dim`, without its coefficient.
Dims factors_of(Dim dim, const Term& term);

}  // namespace tensorferry

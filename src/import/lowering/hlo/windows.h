#pragma once

#include "import/lowering/hlo/computation.h"
#include "import/lowering/hlo/sliding.h"

// Reductions over windows, and their gradient.
namespace tensorferry::lowering::hlo {

/// As `reduce`, for each position of the window. There is a slide for each axis. `is_finite` is
/// the promise of --assume-finite.
Operands reduce_window(Builder& b, const Operands& inputs, const Operands& initial,
                       const Slides& slides, const Computation& computation, bool is_finite);

/// Each window chooses an element of `x`: of two, the first if `select` holds for them. The
/// window's element of `source` is scattered to that place, in a tensor full of `initial`.
Operand select_and_scatter(Builder& b, const Operand& x, const Operand& source,
                           const Operand& initial, const Slides& slides, const Computation& select,
                           const Computation& scatter);

}  // namespace tensorferry::lowering::hlo

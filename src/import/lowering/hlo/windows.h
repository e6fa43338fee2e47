#pragma once

#include "import/lowering/hlo/computation.h"
#include "import/lowering/hlo/sliding.h"

// Reductions over windows, and their gradient.
namespace tensorferry::lowering::hlo {

/// As `reduce`, for each position of the window. There is a slide for each axis.
Operands reduce_window(Builder& b, const Operands& inputs, const Operands& initial,
                       const Slides& slides, const Computation& computation);

/// Each window chooses an element of `x`: of two, the first if `select` holds for them. The
/// window's element of `source` is scattered to that place, in a tensor full of `initial`.
Operand select_and_scatter(Builder& b, const Operand& x, const Operand& source,
                           const Operand& initial, const Slides& slides, const Computation& select,
                           const Computation& scatter);

}  // namespace tensorferry::lowering::hlo

#pragma once

#include "import/lowering/hlo/computation.h"

// Reductions by any computation.
namespace tensorferry::lowering::hlo {

/// The `inputs` have one shape, and each has an `initial` scalar, which counts once.
Operands reduce(Builder& b, const Operands& inputs, const Operands& initial, const Ints& axes,
                const Computation& computation);

/// Up to this many elements are joined one after the other, as XLA does, and more in a tree.
constexpr int64_t kLongestChain = 32;

/// Joins the `initial` scalars and then the elements along `axes`, in row-major order.
Values fold_axes(Builder& b, Values inputs, const Values& initial, const Ints& axes,
                 const Join& join);

/// The scalars of `initial`. Refuses any that do not go with the `inputs`.
Values initial_scalars(Builder& b, const Values& inputs, const Operands& initial);
/// The `total` of some elements, joined with the scalar that comes before them.
Value after_initial(Builder& b, Value initial, Value total, Combine combine);
/// As ScalarFunction::combines, but only those that a reduction has.
std::optional<std::vector<Combine>> reductions_in(const ScalarFunction& function);

}  // namespace tensorferry::lowering::hlo

#pragma once

#include "ir/builder.h"

// Each gives `y` in a plainer form, or a null Value. Equal nodes are one node, so a spelling can be
// recognised by building it again from its operand.
namespace tensorferry::stablehlo {

/// Sigmoid, softsign, ReLU6, ELU, SELU and softplus.
Value as_plain_activation(Builder& b, Value y);
/// A sum over axes or windows, divided by the number of its terms.
Value as_average(Builder& b, Value y);
/// An op on a tensor that was just given axes of size 1, as vmap leaves them, on that tensor
/// itself. The result has yet to be reshaped.
Value without_unit_axes(Builder& b, Value y);

/// The other operand of a commutative `op`, if one is this number and does not widen the result.
Value beside_number(Value y, Op op, double number);
/// The first operand of `y`, if that is no null Value and has this op.
inline Value operand_of(Value y, Op op) { return y && y.is(op) ? y.input(0) : Value(); }

}  // namespace tensorferry::stablehlo

#pragma once

#include "import/common/source_op.h"
#include "ir/builder.h"
#include "ir/families/complex.h"

// Elementwise ops and casts that take more than one node.
namespace tensorferry::lowering {

/// Translators for the ops that are one node, on all their operands or on two in reverse.
inline auto same_as(Op op) {
  return [op](Builder& b, const SourceOp& node) {
    return b.make(op, node.inputs(0, node.input_count()));
  };
}
inline auto swapped(Op op) {
  return
      [op](Builder& b, const SourceOp& node) { return b.apply(op, node.input(1), node.input(0)); };
}
/// The translator for a sum of all operands.
Value sum_of_operands(Builder& b, const SourceOp& node);

inline Value square(Builder& /*b*/, Value x) { return x * x; }
inline Value squared_difference(Builder& b, Value x, Value y) { return square(b, x - y); }
inline Value zeros_like(Builder& b, Value x) { return b.full(x.dtype(), x.shape(), 0); }
inline Value select(Builder& b, Value condition, Value x, Value y) {
  return b.select(condition, x, y);
}
/// Integers stay as they are.
Value round_to_even(Builder& b, Value x);
Value round_half_up(Builder& b, Value x);
/// For floats, the quotient is rounded to the dtype before it is floored.
Value floor_divide(Builder& b, Value x, Value y);
/// `op` is kShiftLeft or kShiftRight. The amount is limited to the width of `x`.
Value shift(Builder& b, Op op, Value x, Value amount);
/// As Builder::select, but a vector of conditions lines up with the first axis.
Value select_rows(Builder& b, Value condition, Value then, Value otherwise);

/// How many steps of `delta` start before `limit`, as int64. It is negative if they lead away.
Value step_count(Builder& b, Value start, Value limit, Value delta);
/// Those steps, for operands of one element.
Value range(Builder& b, Value start, Value limit, Value delta);

/// Evenly spaced floats, whose range is nudged so that 0 is among them.
struct Grid {
  Value low;
  Value high;
  int64_t bits;
  /// Whether it leaves out the lowest integer.
  bool is_narrow;
  /// Whether to divide by its step, or multiply by the inverse. That decides the ties.
  bool divides = false;
  /// Whether to try `through_int8`, which may round ties the other way.
  bool becomes_int8 = false;
};
Value fake_quantize(Builder& b, Value x, const Grid& grid);

/// For --quantize, which keeps a range that training has chosen: x on the grid of `count` multiples
/// of `step` from `lowest` on, by way of int8. A null Value unless x varies, and the grid is fixed
/// and fits.
Value through_int8(Builder& b, Value x, Value step, Value lowest, int64_t count);

Value largest_part(Builder& b, Complex z);
Value magnitude(Builder& b, Complex z);

/// Either may be complex. A real result is the real part.
Operand cast(Builder& b, const Operand& x, const ElementType& type);

inline constexpr std::string_view kNanBits = "ONNX does not keep the sign and payload of a NaN";

/// A wider type takes up the last axis, and a narrower one adds an axis.
Value bitcast(Import& import, Value x, DType to);

/// Half-precision `x` as float32, since a chain of steps in half precision would round at each.
inline Value widened(Builder& b, Value x) {
  return is_float(x.dtype()) && size_of(x.dtype()) == 2 ? b.cast(x, DType::kF32) : x;
}

}  // namespace tensorferry::lowering

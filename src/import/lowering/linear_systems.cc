// Each turn of a loop eliminates one column.
#include "import/lowering/linear_systems.h"

#include "import/lowering/matrices.h"
#include "ir/axes.h"
#include "ir/families/recurrent.h"
#include "support/errors.h"

namespace tensorferry::lowering {
namespace {

/// Gauss-Jordan elimination with partial pivoting, of a square matrix with any further columns on
/// its right. Gives the reduced matrix, and as a column the factors of the determinant.
Values eliminate(Builder& b, Value matrix) {
  const Value rows = row_numbers(b, matrix);
  const Value ones = b.full(matrix.dtype(), chain(batch_of(matrix), {matrix.dim(-2), 1}), 1);
  return for_each_column(b, matrix.dim(-2), {matrix, ones}, [&](Value i, const Values& state) {
    const Value sizes = b.select(b.less(rows, i), -1, b.apply(Op::kAbs, column_at(b, state[0], i)));
    const Value best = b.reduce(Op::kArgMax, sizes, {-2}, true);
    const Value is_best = b.equal(rows, best);
    const Value pivot_row = b.reduce(Op::kReduceSum, b.select(is_best, state[0], 0), {-2}, true);
    const Value pivot = column_at(b, pivot_row, i);
    const Value unit_row = pivot_row / pivot;
    const Value swapped = b.select(is_best, row_at(b, state[0], i), state[0]);
    const Value is_current = b.equal(rows, i);
    return Values{b.select(is_current, unit_row, swapped - column_at(b, swapped, i) * unit_row),
                  b.select(is_current, b.select(b.equal(best, i), pivot, -pivot), state[1])};
  });
}

/// `right` with the rows of `matrix`, and both their batch axes.
Value right_hand_sides(Builder& b, Value matrix, Value right) {
  require(!never_equal(matrix.dim(-1), right.dim(-2)), "{} does not fit {}",
          to_string(right.type()), to_string(matrix.type()));
  const Dims batch = broadcast_shapes(batch_of(matrix), batch_of(right));
  return b.broadcast_to(right, chain(batch, {matrix.dim(-1), right.dim(-1)}));
}

/// After a pivot of 0 the others are not numbers; they become 0 too.
Value determinant_factors(Builder& b, Value matrix) {
  const Value factors = b.squeeze(eliminate(b, as_square(b, matrix)).back(), {-1});
  return b.select(b.reduce(Op::kReduceMax, b.equal(factors, 0), {-1}, true), 0, factors);
}

/// Elimination for `equations`, [rows, batch..., 3 + sides]: the coefficients of three neighbouring
/// unknowns and then the right-hand sides. In the result, the first of the three is the diagonal.
Value without_subdiagonal(Builder& b, Value equations) {
  const Dim size = equations.dim(0);
  const Dim sides = equations.dim(-1) - 3;
  const auto lead = [&](Value equation) { return b.slice_axis(equation, -1, 0, 1); };
  const auto without_lead = [&](Value equation) {
    return b.concat({b.pad_axis(b.slice_axis(equation, -1, 1, 2), -1, 0, 1),
                     b.slice_axis(equation, -1, 3, sides)},
                    -1);
  };
  const Value padded = b.pad_axis(equations, 0, 0, 1);
  const Values start{b.full(equations.dtype(), equations.shape(), 0),
                     without_lead(b.take(padded, 0, 0))};
  return b.for_loop(size, start, [&](Value i, const Values& state) {
    const Value next = b.gather(padded, i + 1, 0);
    const Value swaps = b.less(b.apply(Op::kAbs, lead(state[1])), b.apply(Op::kAbs, lead(next)));
    const Value pivot = b.select(swaps, next, state[1]);
    const Value other = b.select(swaps, state[1], next);
    return Values{with_row(b, state[0], i, pivot),
                  without_lead(other - lead(other) / lead(pivot) * pivot)};
  })[0];
}

}  // namespace

Value solve(Builder& b, Value matrix, Value right) {
  matrix = as_square(b, matrix);
  right = right_hand_sides(b, matrix, right);
  const Dim size = matrix.dim(-1);
  matrix = b.broadcast_to(matrix, chain(batch_of(right), {size, size}));
  return b.slice_axis(eliminate(b, b.concat({matrix, right}, -1)).front(), -1, size, right.dim(-1));
}

Value inverse(Builder& b, Value matrix) {
  matrix = as_square(b, matrix);
  return solve(b, matrix, identity_like(b, matrix, matrix.dim(-1), matrix.dim(-1)));
}

Value determinant(Builder& b, Value matrix) {
  return b.reduce(Op::kReduceProd, determinant_factors(b, matrix), {-1});
}

Values log_determinant(Builder& b, Value matrix) {
  const Value factors = determinant_factors(b, matrix);
  return {b.reduce(Op::kReduceProd, b.apply(Op::kSign, factors), {-1}),
          b.reduce(Op::kReduceSum, b.apply(Op::kLog, b.apply(Op::kAbs, factors)), {-1})};
}

Value triangular_solve(Builder& b, Value matrix, Value right, bool lower, bool unit_diagonal) {
  matrix = as_square(b, matrix);
  const Dim size = matrix.dim(-1);
  const Value rows = row_numbers(b, matrix);
  const auto substitute = [&](Value turn, const Values& state) {
    const Value i = lower ? turn : (size - 1) - turn;
    const Value column = column_at(b, matrix, i);
    Value solved = row_at(b, state[0], i);
    if (!unit_diagonal) solved = solved / row_at(b, column, i);
    const Value is_open = lower ? b.less(i, rows) : b.less(rows, i);
    const Value others = b.select(is_open, state[0] - column * solved, state[0]);
    return Values{b.assume(b.select(b.equal(rows, i), solved, others), state[0].shape())};
  };
  return for_each_column(b, size, {right_hand_sides(b, matrix, right)}, substitute).front();
}

Value tridiagonal_solve(Builder& b, const Tridiagonal& matrix, Value right) {
  const Dim size = right.dim(-2);
  const Dim sides = right.dim(-1);
  const Value above = b.select(b.less(b.iota(size), size - 1), matrix.above, 0);
  const Value bands =
      b.assume(b.stack({matrix.below, matrix.main, above}, -1), chain(batch_of(right), {size, 3}));
  const Value upper = without_subdiagonal(b, b.move_axis(b.concat({bands, right}, -1), -2, 0));
  const Dims row_shape = chain(batch_of(right), {sides});
  const Value zeros = b.full(right.dtype(), row_shape, 0);
  const Values start{b.full(right.dtype(), chain({size}, row_shape), 0), zeros, zeros};
  const Values last = b.for_loop(size, start, [&](Value turn, const Values& state) {
    const Value equation = b.gather(upper, (size - 1) - turn, 0);
    const auto coefficient = [&](int64_t i) { return b.slice_axis(equation, -1, i, 1); };
    const Value known = coefficient(1) * state[1];
    const Value rest = b.slice_axis(equation, -1, 3, sides) - known - coefficient(2) * state[2];
    const Value solved = rest / coefficient(0);
    return Values{with_row(b, state[0], turn, solved), solved, state[1]};
  });
  return b.move_axis(b.reverse(last.front(), {0}), 0, -2);
}

}  // namespace tensorferry::lowering

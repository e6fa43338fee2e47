// Each turn of a loop factors one column.
#include "import/lowering/factorizations.h"

#include <cmath>

#include "import/lowering/matrices.h"
#include "ir/axes.h"

namespace tensorferry::lowering {
namespace {

/// The order that exchanges place `i` with the place, from `i` on, of the greatest of `sizes`.
Value bring_greatest_to(Builder& b, Value sizes, Value i) {
  const Value places = b.iota(sizes.dim(-1));
  const Value best = b.reduce(Op::kArgMax, b.select(b.less(places, i), -1, sizes), {-1}, true);
  return b.select(b.equal(places, i), best, b.select(b.equal(places, best), i, places));
}

Value unchanged_order(Builder& b, Value matrix, int64_t axis) {
  return b.broadcast_to(b.iota(matrix.dim(axis)), chain(batch_of(matrix), {matrix.dim(axis)}));
}

/// `matrix` with `column` in place `i`, and with the columns of `rest` after that.
Value with_column_done(Builder& b, Value matrix, Value i, Value column, Value rest) {
  const Value columns = b.iota(matrix.dim(-1));
  return b.select(b.equal(columns, i), column, b.select(b.less(i, columns), rest, matrix));
}

/// Reflection `i` of `x`. `column` is the packed one.
Value reflect_once(Builder& b, Value column, Value tau, Value i, Value x) {
  const Value rows = row_numbers(b, column);
  const Value v = b.select(b.less(i, rows), column, b.cast(b.equal(rows, i), column.dtype()));
  return x - v * tau * b.reduce(Op::kReduceSum, v * x, {-2}, true);
}

/// Clears column `i` below the diagonal, whose sign changes unless there is nothing to clear.
Reflectors householder_step(Builder& b, const Reflectors& done, Value i) {
  const Value rows = row_numbers(b, done.packed);
  const Value column = column_at(b, done.packed, i);
  const Value head = row_at(b, column, i);
  const Value tail = b.select(b.less(i, rows), column, 0);
  const Value squares = b.reduce(Op::kReduceSum, tail * tail, {-2}, true);
  const Value is_clear = b.equal(squares, 0);
  const Value length = b.apply(Op::kSqrt, head * head + squares);
  const Value diagonal = b.select(is_clear, head, b.select(b.less(head, 0), length, -length));
  const Value tau = b.select(is_clear, 0, (diagonal - head) / diagonal);
  const Value v = tail / b.select(is_clear, 1, head - diagonal);
  const Value packed = b.select(b.less(rows, i), column, b.select(b.equal(rows, i), diagonal, v));
  const Value rest = reflect_once(b, packed, tau, i, done.packed);
  return {with_column_done(b, done.packed, i, packed, rest),
          b.select(b.equal(b.iota(done.taus.dim(-1)), i), b.squeeze(tau, {-1}), done.taus)};
}

Value no_taus(Builder& b, Value matrix, Dim count) {
  return b.full(matrix.dtype(), chain(batch_of(matrix), {count}), 0);
}

}  // namespace

Value cholesky(Builder& b, Value matrix) {
  matrix = as_square(b, matrix);
  const Value rows = row_numbers(b, matrix);
  const auto factor_column = [&](Value i, const Values& state) {
    const Value column = column_at(b, state[0], i);
    const Value factor =
        b.select(b.less(rows, i), 0, column / b.apply(Op::kSqrt, row_at(b, column, i)));
    const Value rest = state[0] - factor * transposed(b, factor);
    return Values{with_column_done(b, state[0], i, factor, rest)};
  };
  const Value lower = for_each_column(b, matrix.dim(-1), {matrix}, factor_column).front();
  const Value failed = b.reduce(Op::kReduceMax, b.apply(Op::kIsNan, lower), {-2, -1}, true);
  return b.select(failed & b.less_equal(b.iota(matrix.dim(-1)), rows), std::nan(""), lower);
}

Lu lu(Builder& b, Value matrix) {
  const Dim steps = min(matrix.dim(-2), matrix.dim(-1));
  const Value rows = row_numbers(b, matrix);
  const Values start{matrix, b.full(DType::kI64, chain(batch_of(matrix), {steps}), 0),
                     unchanged_order(b, matrix, -2)};
  const Values last = for_each_column(b, steps, start, [&](Value i, const Values& state) {
    const Value sizes = b.apply(Op::kAbs, b.gather(state[0], i, -1));
    const Value order = bring_greatest_to(b, sizes, i);
    const Value swapped = reordered(b, state[0], order, -2);
    const Value column = column_at(b, swapped, i);
    const Value pivot = row_at(b, column, i);
    const Value is_below = b.less(i, rows);
    const Value factors =
        b.select(is_below, column / b.select(b.equal(pivot, 0), 1, pivot), column);
    const Value rest = b.select(is_below, swapped - factors * row_at(b, swapped, i), swapped);
    return Values{with_column_done(b, swapped, i, factors, rest),
                  b.select(b.equal(b.iota(steps), i), column_at(b, order, i), state[1]),
                  b.gather_elements(state[2], order, -1)};
  });
  return {last[0], last[1], last[2]};
}

Reflectors householder(Builder& b, Value matrix) {
  const Dim steps = min(matrix.dim(-2), matrix.dim(-1));
  const Values start{matrix, no_taus(b, matrix, steps)};
  const Values last = for_each_column(b, steps, start, [&](Value i, const Values& state) {
    const Reflectors next = householder_step(b, {state[0], state[1]}, i);
    return Values{next.packed, next.taus};
  });
  return {last[0], last[1]};
}

std::pair<Reflectors, Value> pivoted_householder(Builder& b, Value matrix, Dim steps) {
  const Values start{matrix, no_taus(b, matrix, min(matrix.dim(-2), matrix.dim(-1))),
                     unchanged_order(b, matrix, -1)};
  const Values last = for_each_column(b, steps, start, [&](Value i, const Values& state) {
    const Value open = b.select(b.less(row_numbers(b, matrix), i), 0, state[0]);
    const Value order = bring_greatest_to(b, b.reduce(Op::kReduceSum, open * open, {-2}), i);
    const Reflectors next = householder_step(b, {reordered(b, state[0], order, -1), state[1]}, i);
    return Values{next.packed, next.taus, b.gather_elements(state[2], order, -1)};
  });
  return {{last[0], last[1]}, last[2]};
}

Value reflect(Builder& b, const Reflectors& q, Value x) {
  const Dim steps = q.taus.dim(-1);
  return for_each_column(b, steps, {x}, [&](Value turn, const Values& state) {
    const Value i = (steps - 1) - turn;
    const Value tau = b.unsqueeze(column_at(b, q.taus, i), -1);
    return Values{
        b.assume(reflect_once(b, column_at(b, q.packed, i), tau, i, state[0]), x.shape())};
  })[0];
}

Values qr(Builder& b, Value matrix, bool full) {
  const Reflectors q = householder(b, matrix);
  const Dim inner = full ? matrix.dim(-2) : q.taus.dim(-1);
  const Value top = b.slice_axis(q.packed, -2, 0, inner);
  return {reflect(b, q, identity_like(b, matrix, matrix.dim(-2), inner)),
          b.select(b.less(b.iota(top.dim(-1)), row_numbers(b, top)), 0, top)};
}

}  // namespace tensorferry::lowering

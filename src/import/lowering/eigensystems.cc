// Jacobi's method: rotations of two rows and two columns clear their elements off the diagonal.
//
// Step t pairs each index i with (t - i) mod n. Pairs that share no index commute, so this makes
// the very rotations of sweeps through the matrix row by row, in n steps a sweep.
#include "import/lowering/eigensystems.h"

#include <cmath>

#include "import/lowering/factorizations.h"
#include "import/lowering/matrices.h"
#include "import/lowering/series.h"
#include "ir/axes.h"

namespace tensorferry::lowering {
namespace {

/// The method converges quadratically, and takes about ten.
constexpr int64_t kMostSweeps = 60;

/// A rotation for each index: the shares of itself and of its partner in what it becomes.
struct Rotations {
  Value cosine;
  Value sine;
};

/// For each index, the 2 x 2 matrix of its pair. The later index comes first.
struct PairBlocks {
  Value first;
  Value above;
  Value below;
  Value second;
};

/// matrix = left * diag(diagonal) * right^T.
struct Diagonalized {
  Value diagonal;
  Value left;
  Value right;
};

Value largest_element(Builder& b, Value matrix) {
  return b.reduce(Op::kReduceMax, b.apply(Op::kAbs, matrix), {-2, -1}, true);
}

/// What to divide by so that no square overflows or vanishes.
Value scale_of(Builder& b, Value matrix) {
  const Value largest = largest_element(b, matrix);
  return b.select(b.equal(largest, 0), 1, largest);
}

/// Elements up to this size are rounding noise.
Value noise_of(Builder& b, Value matrix) {
  return largest_element(b, matrix) * (2 * epsilon_of(matrix.dtype()));
}

/// The one of at most 45 degrees that makes a symmetric block diagonal. Its `below` is not read.
Rotations diagonalizing(Builder& b, const PairBlocks& block) {
  const Value gap = block.first - block.second;
  const Value coupling = block.above * 2;
  const Value radius = b.apply(Op::kSqrt, gap * gap + coupling * coupling);
  const Value divisor = b.select(b.less(0, gap), gap + radius, gap - radius);
  const Value tangent = b.select(b.equal(radius, 0), 0, coupling / divisor);
  const Value cosine = 1 / b.apply(Op::kSqrt, tangent * tangent + 1);
  return {cosine, tangent * cosine};
}

/// Those of the rows and of the columns that make any block diagonal.
std::pair<Rotations, Rotations> two_sided(Builder& b, const PairBlocks& block) {
  const Value trace = block.first + block.second;
  const Value skew = block.below - block.above;
  const Value radius = b.apply(Op::kSqrt, trace * trace + skew * skew) * b.apply(Op::kSign, skew);
  const Value is_symmetric = b.equal(skew * skew, 0);
  // This rotation of the rows makes it symmetric.
  const Value c = b.select(is_symmetric, 1, trace / radius);
  const Value s = b.select(is_symmetric, 0, skew / radius);
  const auto sum = [](Value x, Value x_share, Value y, Value y_share) {
    const Value of_x = x * x_share;
    return of_x + y * y_share;
  };
  const Value minus_s = -s;
  const Rotations right = diagonalizing(b, {.first = sum(block.first, c, block.below, s),
                                            .above = sum(block.above, c, block.second, s),
                                            .second = sum(block.second, c, block.above, minus_s)});
  return {{sum(right.cosine, c, right.sine, minus_s), sum(right.cosine, s, right.sine, c)}, right};
}

/// `state` is the matrix, and the products of the rotations of its rows and of its columns.
Values jacobi_step(Builder& b, Value step, const Values& state, bool symmetric) {
  const Value matrix = state[0];
  const Dim size = matrix.dim(-1);
  const Value own = b.iota(size);
  const Value partner = b.apply(Op::kFloorMod, step - own, max(size, 1));
  const Value comes_first = b.less(partner, own);
  const Value first = b.select(comes_first, own, partner);
  const Value second = b.select(comes_first, partner, own);
  const Value flat = b.reshape_axes(matrix, -2, 2, {1, size * size});
  const auto at = [&](Value row, Value column) { return b.gather(flat, row * size + column, -1); };
  const PairBlocks block{at(first, first), at(first, second), at(second, first),
                         at(second, second)};

  const Value coupling = b.max(b.apply(Op::kAbs, block.above), b.apply(Op::kAbs, block.below));
  const Value is_due = b.less(second, first) & b.less_equal(first + second, step);
  const Value turns = is_due & b.less(noise_of(b, matrix), coupling);
  const auto rotated = [&](Value x, const Rotations& by, int64_t axis) {
    const auto along_axis = [&](Value row) {
      return axis == -1 ? row : b.reshape_axes(row, -2, 2, {size, 1});
    };
    const Value sine = b.select(turns, b.select(comes_first, by.sine, -by.sine), 0);
    const Value kept = x * along_axis(b.select(turns, by.cosine, 1));
    return kept + b.gather(x, partner, axis) * along_axis(sine);
  };
  if (symmetric) {
    const Rotations both = diagonalizing(b, block);
    const Value next = rotated(rotated(matrix, both, -2), both, -1);
    // These rotations could not clear what rounding leaves between the two triangles.
    return {(next + transposed(b, next)) * 0.5, state[1], rotated(state[2], both, -1)};
  }
  const auto [left, right] = two_sided(b, block);
  return {rotated(rotated(matrix, left, -2), right, -1), rotated(state[1], left, -1),
          rotated(state[2], right, -1)};
}

/// A `symmetric` matrix gets only `right`.
Diagonalized diagonalize(Builder& b, Value matrix, bool symmetric) {
  const Dim size = matrix.dim(-1);
  const Value is_off_diagonal = b.not_equal(row_numbers(b, matrix), b.iota(size));
  const auto is_unfinished = [&](Value x) {
    const Value counts = is_off_diagonal & b.less(noise_of(b, x), b.apply(Op::kAbs, x));
    return b.reduce(Op::kReduceMax, b.flatten(counts), {0});
  };
  const Value identity = identity_like(b, matrix, size, size);
  const Values start{b.scalar(DType::kI64, 1), matrix, identity, identity};
  const Values last = b.while_loop(is_unfinished(matrix), start, [&](const Values& now) {
    const Values next = jacobi_step(b, now[0], part(now, 1, 4), symmetric);
    const Value has_time = b.less(now[0], size * kMostSweeps);
    return chain({has_time & is_unfinished(next[0]), now[0] + 1}, next);
  });
  return {diagonal_of(b, last[1]), last[2], last[3]};
}

/// For each matrix, as [1, 1].
Value is_finite_matrix(Builder& b, Value matrix) {
  return b.reduce(Op::kReduceMin, b.less(b.apply(Op::kAbs, matrix), HUGE_VAL), {-2, -1}, true);
}

/// Cropped, or padded with zeros.
Value with_sizes(Builder& b, Value matrix, Dim rows, Dim columns) {
  for (const auto& [axis, size] : {std::pair{-2, rows}, {-1, columns}}) {
    const Value padded = b.pad_axis(matrix, axis, 0, max(size - matrix.dim(axis), 0));
    matrix = b.slice_axis(padded, axis, 0, size);
  }
  return matrix;
}

Svd square_svd(Builder& b, Value matrix) {
  const Diagonalized found = diagonalize(b, matrix, false);
  const Values sorted = b.top_k(b.apply(Op::kAbs, found.diagonal), matrix.dim(-1));
  const Value is_negative = b.unsqueeze(b.less(found.diagonal, 0), -2);
  return {sorted[0], reordered(b, b.select(is_negative, -found.left, found.left), sorted[1], -1),
          reordered(b, found.right, sorted[1], -1)};
}

/// An oblong matrix is first reduced to the triangle of its QR factors. Which side is the longer
/// may be known only at run time, so the two cases are selected; known sizes fold that away.
Svd scaled_svd(Builder& b, Value matrix, bool full) {
  const Dim m = matrix.dim(-2);
  const Dim n = matrix.dim(-1);
  const Dim shorter = min(m, n);
  const Dim longer = max(m, n);
  const Value is_wide = b.less(b.scalar(DType::kI64, m), n);
  const auto if_wide = [&](Value then, Value otherwise, Dim rows, Dim columns) {
    const Value fitted = with_sizes(b, then, rows, columns);
    return b.select(is_wide, fitted, with_sizes(b, otherwise, rows, columns));
  };
  const Dim steps = min(longer - shorter, 1) * shorter;
  const Value tall = if_wide(transposed(b, matrix), matrix, longer, shorter);
  const auto [q, order] = pivoted_householder(b, tall, steps);
  const Value top = b.slice_axis(q.packed, -2, 0, shorter);
  const Value columns = b.iota(shorter);
  const Value r = b.select(b.less(columns, row_numbers(b, top)) & b.less(columns, steps), 0, top);
  const Svd inner = square_svd(b, if_wide(transposed(b, r), r, shorter, shorter));

  const Dim width = full ? longer : shorter;
  const Value corner = with_sizes(b, if_wide(inner.v, inner.u, shorter, shorter), longer, width);
  const Value unreflected =
      b.select(b.less(b.iota(width), shorter), corner, identity_like(b, matrix, longer, width));
  const Value long_side = steps == 0 ? unreflected : reflect(b, q, unreflected);
  const Value short_side = reordered(b, if_wide(inner.u, inner.v, shorter, shorter),
                                     steps == 0 ? order : b.top_k(order, shorter, false)[1], -2);
  return {inner.s, if_wide(short_side, long_side, m, full ? m : shorter),
          if_wide(long_side, short_side, n, full ? n : shorter)};
}

}  // namespace

Eigensystem symmetric_eigensystem(Builder& b, Value matrix) {
  matrix = as_square(b, matrix);
  const Dim size = matrix.dim(-1);
  matrix = b.select(b.less(row_numbers(b, matrix), b.iota(size)), transposed(b, matrix), matrix);
  const Value is_finite = is_finite_matrix(b, matrix);
  matrix = b.select(is_finite, matrix, 0);
  const Value scale = scale_of(b, matrix);
  const Diagonalized found = diagonalize(b, matrix / scale, true);
  const Values sorted = b.top_k(found.diagonal, size, false);
  const Value vectors = reordered(b, found.right, sorted[1], -1);
  const Value highest = b.reduce(Op::kReduceMax, vectors, {-2}, true);
  const Value is_negative = b.less(highest, -b.reduce(Op::kReduceMin, vectors, {-2}, true));
  return {b.select(b.squeeze(is_finite, {-1}), sorted[0] * b.squeeze(scale, {-1}), NAN),
          b.select(is_finite, b.select(is_negative, -vectors, vectors), NAN)};
}

Svd svd(Builder& b, Value matrix, bool full) {
  const Value is_finite = is_finite_matrix(b, matrix);
  matrix = b.select(is_finite, matrix, 0);
  const Value scale = scale_of(b, matrix);
  const Svd found = scaled_svd(b, matrix / scale, full);
  return {b.select(b.squeeze(is_finite, {-1}), found.s * b.squeeze(scale, {-1}), NAN),
          b.select(is_finite, found.u, NAN), b.select(is_finite, found.v, NAN)};
}

Value pseudo_inverse(Builder& b, Value matrix, Value cutoff, const Arg& ridge) {
  const auto [s, u, v] = svd(b, matrix, false);
  const Value counts = b.less(b.reduce(Op::kReduceMax, s, {-1}, true) * cutoff, s);
  const Value gains = b.select(counts, 1 / (s + ridge / s), 0);
  return b.matmul(v * b.unsqueeze(gains, -2), transposed(b, u));
}

}  // namespace tensorferry::lowering

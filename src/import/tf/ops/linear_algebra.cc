// Solving and factoring batches of matrices. Half precision is computed in float32.
#include "import/lowering/arithmetic.h"
#include "import/lowering/diagonals.h"
#include "import/lowering/eigensystems.h"
#include "import/lowering/factorizations.h"
#include "import/lowering/linear_systems.h"
#include "import/lowering/matrices.h"
#include "import/lowering/series.h"
#include "import/tf/importer.h"
#include "import/tf/registry.h"
#include "ir/axes.h"

namespace tensorferry::tf {
namespace {

/// For fewer columns TensorFlow runs Jacobi's method too, and the signs are the same.
constexpr int64_t kFewestColumnsDivided = 16;

Value matrix_at(Builder& b, const SourceNode& node, int64_t position = 0) {
  const Value x = node.input(position);
  require(is_float(x.dtype()) && x.rank() >= 2, "{} is not a matrix of floats",
          to_string(x.type()));
  return lowering::widened(b, x);
}

Value as_given(Builder& b, const SourceNode& node, Value result) {
  return b.cast(result, node.input(0).dtype());
}

Values all_as_given(Builder& b, const SourceNode& node, Values results) {
  for (Value& result : results) result = as_given(b, node, result);
  return results;
}

Value adjoint_if_asked(Builder& b, const SourceNode& node, Value matrix) {
  return node.flag("adjoint") ? lowering::transposed(b, matrix) : matrix;
}

Value solve(Builder& b, const SourceNode& node) {
  const Value matrix = adjoint_if_asked(b, node, matrix_at(b, node));
  return as_given(b, node,
                  node.input_count() > 1 ? lowering::solve(b, matrix, matrix_at(b, node, 1))
                                         : lowering::inverse(b, matrix));
}

/// A complex system is a real one of twice the size.
Operand solve_complex(Builder& b, const SourceNode& node) {
  Complex matrix = each_part(node.complex_input(0), [&](Value x) {
    return adjoint_if_asked(b, node, lowering::as_square(b, x));
  });
  if (node.flag("adjoint")) matrix = conjugate(matrix);
  const auto stacked = [&](Complex z) { return b.concat({z.real, z.imaginary}, -2); };
  const Dim size = matrix.real.dim(-1);
  const Value right = node.input_count() > 1
                          ? stacked(node.complex_input(1))
                          : lowering::identity_like(b, matrix.real, size * 2, size);
  const Value both =
      lowering::solve(b, b.concat({stacked(matrix), stacked(times_i(matrix))}, -1), right);
  return Operand::complex(b.slice_axis(both, -2, 0, size), b.slice_axis(both, -2, size, size));
}

Value determinant(Builder& b, const SourceNode& node) {
  return as_given(b, node, lowering::determinant(b, matrix_at(b, node)));
}

Values log_determinant(Builder& b, const SourceNode& node) {
  return all_as_given(b, node, lowering::log_determinant(b, matrix_at(b, node)));
}

Value solve_triangle(Builder& b, const SourceNode& node, Value matrix) {
  const bool lower = node.flag("lower", true) != node.flag("adjoint");
  matrix = adjoint_if_asked(b, node, matrix);
  return as_given(b, node, lowering::triangular_solve(b, matrix, matrix_at(b, node, 1), lower));
}

Value triangular_solve(Builder& b, const SourceNode& node) {
  return solve_triangle(b, node, matrix_at(b, node));
}

Value banded_triangular_solve(Builder& b, const SourceNode& node) {
  const Value bands = matrix_at(b, node);
  const Dim reach = bands.dim(-2) - 1;
  const Dim size = bands.dim(-1);
  const lowering::Band band = node.flag("lower", true) ? lowering::Band{-reach, 0, false, true}
                                                       : lowering::Band{0, reach, false, true};
  const Value packed = band.is_single() ? b.squeeze(bands, {-2}) : bands;
  return solve_triangle(b, node, lowering::unpack_band(b, band, packed, size, size, 0));
}

/// Pivoting changes only the rounding, wherever TensorFlow succeeds without it.
Value tridiagonal_solve(Builder& b, const SourceNode& node) {
  static_cast<void>(node.flag("partial_pivoting", true));
  const Value bands = matrix_at(b, node);
  const lowering::Tridiagonal matrix{b.take(bands, -2, 2), b.take(bands, -2, 1),
                                     b.take(bands, -2, 0)};
  const Value right = matrix_at(b, node, 1);
  const Dims shape = chain(lowering::batch_of(bands), {bands.dim(-1), right.dim(-1)});
  return as_given(b, node, lowering::tridiagonal_solve(b, matrix, b.assume(right, shape)));
}

/// The operands are the diagonals above, on and below the main one, each as a row, and a matrix.
Value tridiagonal_product(Builder& b, const SourceNode& node) {
  const Value right = node.input(3);
  const Dim size = right.dim(-2);
  const Value padded = b.pad_axis(right, -2, 1, 1);
  const Value rows = lowering::row_numbers(b, right);
  const auto factors = [&](int64_t i) { return lowering::transposed(b, node.input(i)); };
  const Value above = factors(0) * b.slice_axis(padded, -2, 2, size);
  const Value below = factors(2) * b.slice_axis(padded, -2, 0, size);
  Value sum = factors(1) * right;
  sum = sum + b.select(b.less(rows, size - 1), above, 0);
  return sum + b.select(b.less(0, rows), below, 0);
}

/// Only the fast way heeds the regularizer.
Value least_squares(Builder& b, const SourceNode& node) {
  const Value matrix = matrix_at(b, node);
  const Value ridge =
      node.flag("fast", true) ? b.cast(node.input(2), matrix.dtype()) : b.scalar(matrix.dtype(), 0);
  const Value cutoff = b.scalar(matrix.dtype(), min(matrix.dim(-2), matrix.dim(-1))) *
                       lowering::epsilon_of(matrix.dtype());
  const Value inverse = lowering::pseudo_inverse(b, matrix, cutoff, ridge);
  return as_given(b, node, b.matmul(inverse, matrix_at(b, node, 1)));
}

Value cholesky(Builder& b, const SourceNode& node) {
  return as_given(b, node, lowering::cholesky(b, matrix_at(b, node)));
}

Values lu(Builder& b, const SourceNode& node) {
  const lowering::Lu factors = lowering::lu(b, lowering::as_square(b, matrix_at(b, node)));
  return {as_given(b, node, factors.packed),
          b.cast(factors.permutation, node.dtype("output_idx_type", DataType::kInt32))};
}

Values qr(Builder& b, const SourceNode& node) {
  return all_as_given(b, node, lowering::qr(b, matrix_at(b, node), node.flag("full_matrices")));
}

/// What stands for the vectors that were not asked for.
Value no_vectors(Builder& b, const SourceNode& node) {
  return b.full(node.input(0).dtype(), {}, 0);
}

Values eigensystem(Builder& b, const SourceNode& node) {
  const auto [values, vectors] = lowering::symmetric_eigensystem(b, matrix_at(b, node));
  const bool has_vectors = node.flag("compute_v", true);
  if (has_vectors) node.import().note(std::string(lowering::kUnspecifiedSigns));
  return all_as_given(b, node, {values, has_vectors ? vectors : no_vectors(b, node)});
}

Values svd(Builder& b, const SourceNode& node) {
  const Value matrix = matrix_at(b, node);
  const auto [s, u, v] = lowering::svd(b, matrix, node.flag("full_matrices"));
  if (!node.flag("compute_uv", true)) {
    return {as_given(b, node, s), no_vectors(b, node), no_vectors(b, node)};
  }
  if (node.importer().is_compiled() || !always_lt(matrix.dim(-1), kFewestColumnsDivided)) {
    node.import().note(std::string(lowering::kUnspecifiedSigns));
  }
  return all_as_given(b, node, {s, u, v});
}

}  // namespace

void register_linear_algebra_ops(Registry& ops) {
  const auto real = [](std::string_view outputs = {}) {
    return OpTraits{.outputs = outputs, .limits = "real matrices"};
  };
  ops.add({"MatrixInverse", "BatchMatrixInverse", "MatrixSolve"}, solve);
  ops.add_complex({"MatrixInverse", "MatrixSolve"}, solve_complex);
  ops.add("MatrixDeterminant", determinant, real());
  ops.add("LogMatrixDeterminant", log_determinant, real("sign log_abs_determinant"));
  ops.add("MatrixTriangularSolve", triangular_solve, real());
  ops.add("BandedTriangularSolve", banded_triangular_solve, real());
  ops.add("TridiagonalSolve", tridiagonal_solve,
          {.limits = "real matrices; no `perturb_singular`"});
  ops.add("TridiagonalMatMul", tridiagonal_product, real());
  ops.add("MatrixSolveLs", least_squares, real());
  ops.add("Cholesky", cholesky, real());
  ops.add("Lu", lu, real("lu p"));
  ops.add("Qr", qr, real("q r"));
  ops.add("SelfAdjointEigV2", eigensystem,
          {.outputs = "e v", .limits = "real matrices; the signs of the vectors may differ"});
  ops.add("Svd", svd,
          {.outputs = "s u v",
           .limits = "real matrices; from 16 columns on, the signs of the vectors may differ"});
}

}  // namespace tensorferry::tf

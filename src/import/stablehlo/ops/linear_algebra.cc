// StableHLO's two ops of linear algebra, and JAX's calls of LAPACK, for real matrices. LAPACK's
// last result is its `info`, by which JAX turns the others into NaN. The lowerings give NaN
// themselves, so that is always 0.
#include "import/lowering/arithmetic.h"
#include "import/lowering/eigensystems.h"
#include "import/lowering/factorizations.h"
#include "import/lowering/linear_systems.h"
#include "import/lowering/matrices.h"
#include "import/stablehlo/registry.h"

namespace tensorferry::stablehlo {
namespace {

Value matrix_operand(Builder& b, const Operation& op, int64_t position) {
  const Value x = op.input(position);
  require(x.rank() >= 2 && is_float(x.dtype()), "{} holds no matrices of floats",
          to_string(x.type()));
  return lowering::widened(b, x);
}

Value transposed_if(Builder& b, bool condition, Value matrix) {
  return condition ? lowering::transposed(b, matrix) : matrix;
}

Value no_failure(Builder& b, Value matrix) {
  return b.full(DType::kI32, lowering::batch_of(matrix), 0);
}

/// One of the letters by which LAPACK is told what to do.
char letter_in(const Operation& op, std::string_view name, std::string_view letters) {
  const auto letter = static_cast<char>(op.integer(name));
  require(letters.find(letter) != std::string_view::npos, "its '{}' is none of the letters {}",
          name, letters);
  return letter;
}

bool asks_for_lower(const Operation& op) { return letter_in(op, "uplo", "LU") == 'L'; }

Value cholesky_factor(Builder& b, const Operation& op, bool lower) {
  const Value factor = lowering::cholesky(b, transposed_if(b, !lower, matrix_operand(b, op, 0)));
  return b.cast(transposed_if(b, !lower, factor), op.result_dtype());
}

Value cholesky(Builder& b, const Operation& op) { return cholesky_factor(b, op, op.flag("lower")); }

/// JAX reads the other triangle only where `info` tells of a failure, to fill that with NaN too.
Values potrf(Builder& b, const Operation& op) {
  const Value factor = cholesky_factor(b, op, asks_for_lower(op));
  const Value failed = b.reduce(Op::kReduceMax, b.apply(Op::kIsNan, factor), {-2, -1});
  return {factor, b.cast(failed, DType::kI32)};
}

struct TriangularSystem {
  bool on_left;
  bool lower;
  bool transposes;
  bool unit_diagonal;
};

/// x * a = y is a^T * x^T = y^T.
Value solve_system(Builder& b, const Operation& op, const TriangularSystem& system) {
  const bool flips = system.transposes == system.on_left;
  const Value matrix = transposed_if(b, flips, matrix_operand(b, op, 0));
  const Value right = transposed_if(b, !system.on_left, matrix_operand(b, op, 1));
  const Value x =
      lowering::triangular_solve(b, matrix, right, system.lower != flips, system.unit_diagonal);
  return b.cast(transposed_if(b, !system.on_left, x), op.result_dtype());
}

Value triangular_solve(Builder& b, const Operation& op) {
  return solve_system(b, op,
                      {.on_left = op.flag("left_side"),
                       .lower = op.flag("lower"),
                       .transposes = op.text("transpose_a") != "NO_TRANSPOSE",
                       .unit_diagonal = op.flag("unit_diagonal")});
}

/// Older modules pass a factor for the result.
Value trsm(Builder& b, const Operation& op) {
  const Value x = solve_system(b, op,
                               {.on_left = letter_in(op, "side", "LR") == 'L',
                                .lower = asks_for_lower(op),
                                .transposes = letter_in(op, "trans_x", "NTC") != 'N',
                                .unit_diagonal = letter_in(op, "diag", "NU") == 'U'});
  return op.input_count() > 2 ? x * op.input(2) : x;
}

Values getrf(Builder& b, const Operation& op) {
  const Value matrix = matrix_operand(b, op, 0);
  const lowering::Lu factors = lowering::lu(b, matrix);
  return {factors.packed, b.cast(factors.pivots, DType::kI32) + 1, no_failure(b, matrix)};
}

Values geqrf(Builder& b, const Operation& op) {
  const lowering::Reflectors q = lowering::householder(b, matrix_operand(b, op, 0));
  return {q.packed, q.taus};
}

Value orgqr(Builder& b, const Operation& op) {
  const Value packed = matrix_operand(b, op, 0);
  return lowering::reflect(b, {packed, op.input(1)},
                           lowering::identity_like(b, packed, packed.dim(-2), packed.dim(-1)));
}

Values syevd(Builder& b, const Operation& op) {
  const Value matrix = transposed_if(b, !asks_for_lower(op), matrix_operand(b, op, 0));
  if (letter_in(op, "mode", "NV") == 'V')
    op.import().note(std::string(lowering::kUnspecifiedSigns));
  const lowering::Eigensystem found = lowering::symmetric_eigensystem(b, matrix);
  return {found.vectors, found.values, no_failure(b, matrix)};
}

/// The first result is the operand, which LAPACK uses as room to work in.
Values gesdd(Builder& b, const Operation& op) {
  const Value matrix = matrix_operand(b, op, 0);
  const char mode = letter_in(op, "mode", "ASN");
  if (mode != 'N') op.import().note(std::string(lowering::kUnspecifiedSigns));
  const auto [s, u, v] = lowering::svd(b, matrix, mode == 'A');
  if (mode != 'N') return {matrix, s, u, lowering::transposed(b, v), no_failure(b, matrix)};
  // The vectors are then not computed, but have their room, for full matrices or not.
  const auto room = [&](int64_t position, int64_t axis, Value thin) {
    const Ints declared = op.result_type(position).shape.value_or(Ints());
    Dims shape = thin.shape();
    const int64_t size = declared.size() == shape.size() ? declared[shape.size() + axis] : -1;
    if (size >= 0) shape[shape.size() + axis] = size;
    return b.full(matrix.dtype(), shape, 0);
  };
  return {matrix, s, room(2, -1, u), room(3, -2, lowering::transposed(b, v)),
          no_failure(b, matrix)};
}

/// The first three results are the diagonals, which LAPACK uses as room to work in.
Values gtsv(Builder& b, const Operation& op) {
  const Value right = matrix_operand(b, op, 3);
  const lowering::Tridiagonal matrix{op.input(0), op.input(1), op.input(2)};
  return {matrix.below, matrix.main, matrix.above, lowering::tridiagonal_solve(b, matrix, right),
          no_failure(b, right)};
}

}  // namespace

void register_linear_algebra_ops(Registry& ops) {
  const OpTraits real{.limits = "real matrices"};
  ops.add("stablehlo.cholesky", cholesky, real);
  ops.add("stablehlo.triangular_solve", triangular_solve, real);
  ops.add("@Qr", geqrf, real);
  ops.add("@ProductOfElementaryHouseholderReflectors", orgqr, real);
  const auto routine = [&](std::string_view name, const Translator& translate) {
    for (const char precision : {'s', 'd'}) {
      ops.add(fmt::format("@lapack_{}{}_ffi", precision, name), translate);
    }
  };
  routine("potrf", potrf);
  routine("trsm", trsm);
  routine("getrf", getrf);
  routine("geqrf", geqrf);
  routine("orgqr", orgqr);
  routine("syevd", syevd);
  routine("gesdd", gesdd);
  routine("gtsv", gtsv);
}

}  // namespace tensorferry::stablehlo

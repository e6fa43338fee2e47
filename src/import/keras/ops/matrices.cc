// Operations on diagonals, and linear algebra.
#include "import/keras/functions/arrays.h"
#include "import/keras/functions/invocation.h"
#include "import/keras/ops/promotion.h"
#include "import/lowering/diagonals.h"
#include "ir/axes.h"

namespace tensorferry::keras {
namespace {

/// It is empty if it lies outside the matrices.
Value diagonal_at(Builder& b, Value x, Dim offset) {
  const Dim first = max(offset, 0) + max(-offset, 0) * x.dim(-1);
  const Dim length = max(lowering::Band{offset, offset}.length(x.dim(-2), x.dim(-1)), 0);
  return b.gather(b.reshape_axes(x, -2, 2, {x.dim(-2) * x.dim(-1)}),
                  first + b.iota(length) * (x.dim(-1) + 1), -1);
}

Value diagonal(Builder& b, const Invocation& call) {
  const Value x = call.input();
  const Ints plane = chain(call["axis1"].axes_of(x), call["axis2"].axes_of(x));
  return diagonal_at(b, b.transpose(x, chain(other_axes(plane, x.rank()), plane)),
                     call["offset"].dim());
}

Value trace(Builder& b, const Invocation& call) {
  return b.reduce(Op::kReduceSum, to_accumulator(b, diagonal(b, call)), {-1});
}

Value flat_diagonal_matrix(Builder& b, const Invocation& call) {
  const Value x = b.flatten(call.input());
  const Dim offset = call["k"].dim();
  const Dim size = x.size() + max(offset, -offset);
  return lowering::unpack_band(b, {offset, offset}, x, size, size, 0);
}

Value to_or_from_diagonal(Builder& b, const Invocation& call) {
  const Value x = call.input();
  return x.rank() == 1 ? flat_diagonal_matrix(b, call) : diagonal_at(b, x, call["k"].dim());
}

Implementation triangle(bool is_lower) {
  return [=](Builder& b, const Invocation& call) {
    const Value x = call.input();
    const Value edge = b.unsqueeze(b.iota(x.dim(-2)), 1) + call["k"].dim();
    const Value columns = b.iota(x.dim(-1));
    return b.select(is_lower ? b.less_equal(columns, edge) : b.less_equal(edge, columns), x, 0);
  };
}

Implementation matrix_op(std::string_view op) {
  return [=](Builder& /*b*/, const Invocation& call) {
    return tensorflow_op(call.layer(), op, {call[0].operand()});
  };
}

Value cholesky(Builder& b, const Invocation& call) {
  const Value lower = tensorflow_value(call.layer(), "Cholesky", {call.input()});
  return call["upper"].flag() ? b.move_axis(lower, -1, -2) : lower;
}

Value identity_like(Builder& b, Value x) {
  return b.broadcast_to(identity_matrix(b, x.dtype(), x.dim(-1), x.dim(-1)), x.shape());
}

Value cholesky_inverse(Builder& b, const Invocation& call) {
  const Value lower = call["upper"].flag() ? b.move_axis(call.input(), -1, -2) : call.input();
  const Value inverse =
      tensorflow_value(call.layer(), "MatrixTriangularSolve", {lower, identity_like(b, lower)});
  return b.matmul(b.move_axis(inverse, -1, -2), inverse);
}

/// Of a positive definite matrix.
Value log_determinant(Builder& b, const Invocation& call) {
  const Value roots = diagonal_at(b, tensorflow_value(call.layer(), "Cholesky", {call.input()}), 0);
  return 2 * b.reduce(Op::kReduceSum, b.apply(Op::kLog, roots), {-1});
}

/// The right side may be a vector.
Value solve_by(Builder& b, const Invocation& call, std::string_view op,
               const Attributes& attributes) {
  const Values given = promote_reals(b, call.first(2), kCommon);
  const bool is_vector = given[1].rank() == given[0].rank() - 1;
  const Value y = tensorflow_value(
      call.layer(), op, {given[0], is_vector ? b.unsqueeze(given[1], -1) : given[1]}, attributes);
  return is_vector ? b.squeeze(y, {-1}) : y;
}

Value solve(Builder& b, const Invocation& call) { return solve_by(b, call, "MatrixSolve", {}); }

Value solve_triangular(Builder& b, const Invocation& call) {
  return solve_by(b, call, "MatrixTriangularSolve", {{"lower", call["lower"].flag()}});
}

Value matrix_power(Builder& b, const Invocation& call) {
  const int64_t exponent = call["n"].integer();
  Value base = call.input();
  if (exponent < 0) base = tensorflow_value(call.layer(), "MatrixInverse", {base});
  Value power;
  for (int64_t rest = exponent; rest != 0; rest /= 2) {
    if (rest % 2 != 0) power = power ? b.matmul(power, base) : base;
    base = b.matmul(base, base);
  }
  return power ? power : identity_like(b, base);
}

Value norm(Builder& b, const Invocation& call) {
  const Value x = to_float(b, call.input());
  const Ints axes = call["axis"].axes_of(x);
  const Value y = axes.size() == 2 ? matrix_norm(b, x, call["ord"], axes[0], axes[1])
                                   : vector_norm(b, x, call["ord"], axes);
  return drop_reduced(b, y, axes, call["keepdims"].flag());
}

}  // namespace

void register_matrix_operations(Registry& ops) {
  define(ops, "Diag", "x, k=0", partwise(to_or_from_diagonal));
  define(ops, "Diagflat", "x, k=0", partwise(flat_diagonal_matrix));
  define(ops, "Diagonal", "x, offset=0, axis1=0, axis2=1", partwise(diagonal));
  define(ops, "Trace", "x, offset=0, axis1=0, axis2=1", partwise(trace));
  define(ops, "Tril", "x, k=0", partwise(triangle(true)));
  define(ops, "Triu", "x, k=0", partwise(triangle(false)));

  define(ops, "Cholesky", "x, upper=False", cholesky);
  define(ops, "CholeskyInverse", "x, upper=False", cholesky_inverse);
  define(ops, "Det", "x", matrix_op("MatrixDeterminant"));
  define(ops, "Inv", "x", matrix_op("MatrixInverse"));
  define(ops, "Logdet", "x", log_determinant);
  define(ops, "MatrixPower", "x, n", matrix_power);
  define(ops, "Norm", "x, ord=None, axis=None, keepdims=False", norm);
  define(ops, "Slogdet", "x", matrix_op("LogMatrixDeterminant"));
  define(ops, "Solve", "a, b", solve);
  define(ops, "SolveTriangular", "a, b, lower=False", solve_triangular);
}

}  // namespace tensorferry::keras

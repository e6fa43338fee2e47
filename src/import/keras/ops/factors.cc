// Factors of matrices, and what follows from their singular values.
#include "import/keras/functions/invocation.h"
#include "import/keras/ops/promotion.h"
#include "import/lowering/eigensystems.h"
#include "import/lowering/matrices.h"
#include "import/lowering/series.h"

namespace tensorferry::keras {
namespace {

Operands eigensystem(Builder& /*b*/, const Invocation& call) {
  return tensorflow_op(call.layer(), "SelfAdjointEigV2", {call.input()});
}

/// On TensorFlow, Keras gives the inverse of the permutation.
Values lu_factors(Builder& b, const Invocation& call) {
  const Operands found = tensorflow_op(call.layer(), "Lu", {call.input()});
  const Value order = found[1].tensor();
  return {found[0].tensor(), b.cast(b.top_k(order, order.dim(-1), false)[1], order.dtype())};
}

Operands qr_factors(Builder& /*b*/, const Invocation& call) {
  const std::string mode = call["mode"].text();
  require(mode == "reduced" || mode == "complete", "the mode '{}' is unknown", mode);
  return tensorflow_op(call.layer(), "Qr", {call.input()}, {{"full_matrices", mode == "complete"}});
}

Operands singular_factors(Builder& b, const Invocation& call) {
  const bool has_vectors = call["compute_uv"].flag();
  const Operands found =
      tensorflow_op(call.layer(), "Svd", {call.input()},
                    {{"full_matrices", call["full_matrices"].flag()}, {"compute_uv", has_vectors}});
  if (!has_vectors) return {found[0]};
  return {found[1], found[0], lowering::transposed(b, found[2].tensor())};
}

/// The share of the greatest singular value that rounding may leave of one that is 0.
Value noise_share(Builder& b, Value x) {
  return b.scalar(x.dtype(), max(x.dim(-2), x.dim(-1))) * lowering::epsilon_of(x.dtype());
}

Value matrix_rank(Builder& b, const Invocation& call) {
  const Value x = to_float(b, call.input());
  const Value s = lowering::svd(b, x, false).s;
  const Value least = call["tol"].is_none()
                          ? noise_share(b, x) * b.reduce(Op::kReduceMax, s, {-1}, true)
                          : call["tol"].as(x.dtype());
  return b.reduce(Op::kReduceSum, b.cast(b.less(least, s), DType::kI32), {-1});
}

Value pseudo_inverse(Builder& b, const Invocation& call) {
  const Value x = to_float(b, call.input());
  const Parameter& given = call["rcond"];
  const Value cutoff = given.is_none() ? noise_share(b, x) * 10 : given.as(x.dtype());
  return lowering::pseudo_inverse(b, x, b.unsqueeze(cutoff, -1));
}

/// The right side may be a vector.
Value least_squares(Builder& b, const Invocation& call) {
  const Values given = promote_reals(b, call.first(2), kCommonFloat);
  const DType dtype = given[0].dtype();
  Value cutoff = call["rcond"].is_none() ? noise_share(b, given[0]) : call["rcond"].as(dtype);
  cutoff = b.select(b.less(cutoff, 0), lowering::epsilon_of(dtype), cutoff);
  const Value inverse = lowering::pseudo_inverse(b, given[0], cutoff);
  if (given[1].rank() > 1) return b.matmul(inverse, given[1]);
  return b.flatten(b.matmul(inverse, b.unsqueeze(given[1], 1)));
}

}  // namespace

void register_factor_operations(Registry& ops) {
  define(ops, "Eigh", "x", eigensystem, "the signs of the vectors may differ");
  define(ops, "Lstsq", "a, b, rcond=None", least_squares);
  define(ops, "LuFactor", "x", lu_factors);
  define(ops, "MatrixRank", "x, tol=None", matrix_rank);
  define(ops, "Pinv", "x, rcond=None", pseudo_inverse);
  define(ops, "Qr", "x, mode=reduced", qr_factors);
  define(ops, "SVD", "x, full_matrices=True, compute_uv=True", singular_factors,
         "from 16 columns on, the signs of the vectors may differ");
}

}  // namespace tensorferry::keras

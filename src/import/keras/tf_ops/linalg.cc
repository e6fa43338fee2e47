// Products of matrices, and the functions of tf.linalg.
#include "import/keras/functions/arrays.h"
#include "import/keras/tf_ops/functions.h"

namespace tensorferry::keras {
namespace {

Operand transposed(Builder& b, const Operand& x, bool conjugates) {
  if (!any_is_complex({x})) return b.move_axis(x.tensor(), -1, -2);
  const Complex z =
      each_part({x.parts[0], x.parts[1]}, [&](Value y) { return b.move_axis(y, -1, -2); });
  return as_operand(conjugates ? conjugate(z) : z);
}

Operand oriented(Builder& b, const Operand& x, const Parameter& transposes,
                 const Parameter& adjoins) {
  return transposes.flag() || adjoins.flag() ? transposed(b, x, adjoins.flag()) : x;
}

Operands matmul(Builder& b, const Invocation& call) {
  Operands given = alike(b, call.first(2));
  if (!call["output_type"].is_none()) {
    for (Operand& x : given) x = b.cast(x.tensor(), call["output_type"].dtype());
  }
  return tensorflow_op(call.layer(), "BatchMatMulV2",
                       {oriented(b, given[0], call["transpose_a"], call["adjoint_a"]),
                        oriented(b, given[1], call["transpose_b"], call["adjoint_b"])});
}

Value matvec(Builder& b, const Invocation& call) {
  const Operands given = alike(b, call.first(2));
  const Value matrix = oriented(b, given[0], call["transpose_a"], call["adjoint_a"]).tensor();
  return b.squeeze(b.matmul(matrix, b.unsqueeze(given[1].tensor(), -1)), {-1});
}

Value contract(Builder& b, const Invocation& call) {
  const Values given = reals_of(alike(b, call.first(2)));
  return tensordot(b, given[0], given[1], call["axes"]);
}

Operand matrix_transpose(Builder& b, const Invocation& call) {
  return transposed(b, call[0].operand(), call["conjugate"].flag());
}

Value trace(Builder& b, const Invocation& call) {
  return b.reduce(Op::kReduceSum, tensorflow_value(call.layer(), "MatrixDiagPart", {call.input()}),
                  {-1});
}

Operands singular_values(Builder& /*b*/, const Invocation& call) {
  const bool has_vectors = call["compute_uv"].flag();
  Operands found =
      tensorflow_op(call.layer(), "Svd", {call.input()},
                    {{"full_matrices", call["full_matrices"].flag()}, {"compute_uv", has_vectors}});
  if (!has_vectors) found.resize(1);
  return found;
}

Value eigenvalues(Builder& /*b*/, const Invocation& call) {
  return tensorflow_value(call.layer(), "SelfAdjointEigV2", {call.input()}, {{"compute_v", false}});
}

}  // namespace

void register_linalg_functions(Registry& tf) {
  define(tf, "linalg.matmul",
         "a, b, transpose_a=False, transpose_b=False, adjoint_a=False, adjoint_b=False, "
         "a_is_sparse=False, b_is_sparse=False, output_type=None, grad_a=False, grad_b=False",
         matmul);
  define(tf, "linalg.matvec",
         "a, b, transpose_a=False, adjoint_a=False, a_is_sparse=False, b_is_sparse=False", matvec);
  define(tf, "tensordot", "a, b, axes", contract);
  define(tf, "linalg.matrix_transpose", "a, conjugate=False", matrix_transpose);
  define(tf, "linalg.adjoint", "matrix, conjugate=True", matrix_transpose);
  define(tf, "linalg.trace", "x", trace);
  define_op(tf, "linalg.cross", "Cross", "a, b");

  define_op(tf, "linalg.band_part", "MatrixBandPart", "input, num_lower:own, num_upper:own");
  define_op(tf, "linalg.diag", "MatrixDiagV3",
            "diagonal, k:own=0, num_rows:own=-1, num_cols:own=-1, padding_value=0, *, align=None");
  define_op(tf, "linalg.diag_part", "MatrixDiagPartV3",
            "input, k:own=0, padding_value=0, *, align=None");
  define_op(tf, "linalg.set_diag", "MatrixSetDiagV3", "input, diagonal, k:own=0, *, align=None");
  define_op(tf, "linalg.tensor_diag", "Diag", "diagonal");
  define_op(tf, "linalg.tensor_diag_part", "DiagPart", "input");

  define_op(tf, "linalg.cholesky", "Cholesky", "input");
  define_op(tf, "linalg.det", "MatrixDeterminant", "input");
  define_op(tf, "linalg.inv", "MatrixInverse", "input, *, adjoint=False");
  define_op(tf, "linalg.qr", "Qr", "input, *, full_matrices=False");
  define_op(tf, "linalg.eigh", "SelfAdjointEigV2", "tensor");
  define(tf, "linalg.eigvalsh", "tensor", eigenvalues);
  define(tf, "linalg.svd", "tensor, full_matrices=False, compute_uv=True", singular_values);
  define_op(tf, "linalg.solve", "MatrixSolve", "matrix, rhs, *, adjoint=False");
  define_op(tf, "linalg.triangular_solve", "MatrixTriangularSolve",
            "matrix, rhs, *, lower=True, adjoint=False");
}

}  // namespace tensorferry::keras

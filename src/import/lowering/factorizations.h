#pragma once

#include "ir/builder.h"

// Triangular factors of batches of float32 or float64 matrices of any size. Pivots and signs are
// those of LAPACK and Eigen. Below, a matrix is [M, N], and K is the less of the two.
namespace tensorferry::lowering {

/// It reads and gives the lower triangle, which is all NaN unless the matrix is positive definite.
Value cholesky(Builder& b, Value matrix);

struct Lu {
  /// U, and below the diagonal L.
  Value packed;
  /// int64[K]: the row that each step exchanged with its own, from 0.
  Value pivots;
  /// int64[M]: the row of the matrix that each row of L * U is.
  Value permutation;
};
Lu lu(Builder& b, Value matrix);

/// Q as a product of reflections I - tau * v * v^T, as LAPACK's geqrf gives it.
struct Reflectors {
  /// R, and below the diagonal each v from after its leading 1.
  Value packed;
  /// [K], or fewer.
  Value taus;
};
Reflectors householder(Builder& b, Value matrix);
/// The same, but each of `steps` first brings the longest of the remaining columns to the front.
/// It also gives their order, as int64[N].
std::pair<Reflectors, Value> pivoted_householder(Builder& b, Value matrix, Dim steps);
/// Q * x. LAPACK's orgqr is this of an identity.
Value reflect(Builder& b, const Reflectors& q, Value x);

/// Q and R. They meet in K columns and rows, or if `full` in M.
Values qr(Builder& b, Value matrix, bool full);

}  // namespace tensorferry::lowering

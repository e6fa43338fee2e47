#pragma once

#include "ir/builder.h"

// Determinants and linear systems, for batches of float32 or float64 matrices of any size. The
// batch axes of the right-hand sides broadcast with those of the matrices.
namespace tensorferry::lowering {

Value solve(Builder& b, Value matrix, Value right);
Value inverse(Builder& b, Value matrix);
Value determinant(Builder& b, Value matrix);
/// Its sign, and the logarithm of its magnitude.
Values log_determinant(Builder& b, Value matrix);

/// It reads only that triangle, and with `unit_diagonal` takes the diagonal to be 1.
Value triangular_solve(Builder& b, Value matrix, Value right, bool lower,
                       bool unit_diagonal = false);

/// The three diagonals of matrices, as vectors of one length: element i lies in row i. So the first
/// of `below` and the last of `above` count for nothing.
struct Tridiagonal {
  Value below;
  Value main;
  Value above;
};
/// With partial pivoting. The batch axes do not broadcast.
Value tridiagonal_solve(Builder& b, const Tridiagonal& matrix, Value right);

}  // namespace tensorferry::lowering

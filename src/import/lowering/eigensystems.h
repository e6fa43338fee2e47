#pragma once

#include <string_view>

#include "ir/builder.h"

// Eigenvalues and singular values of batches of float32 or float64 matrices of any size. A matrix
// that is not finite gives NaN.
namespace tensorferry::lowering {

struct Eigensystem {
  /// From the least up.
  Value values;
  /// As columns. The largest element of each is positive.
  Value vectors;
};
/// It reads only the lower triangle.
Eigensystem symmetric_eigensystem(Builder& b, Value matrix);

/// matrix = u * diag(s) * v^T, with s from the greatest down.
struct Svd {
  Value s;
  Value u;
  Value v;
};
/// With `full`, u and v are square. The signs of the vectors are those of Eigen's JacobiSVD.
Svd svd(Builder& b, Value matrix, bool full);

/// Singular values up to `cutoff` times the greatest count as 0. The result times y is the shortest
/// x that minimizes |matrix * x - y|^2 + `ridge` * |x|^2.
Value pseudo_inverse(Builder& b, Value matrix, Value cutoff, const Arg& ridge = 0);

/// The note for a source whose algorithm picks other vectors.
inline constexpr std::string_view kUnspecifiedSigns =
    "the model computes eigenvectors or singular vectors, whose signs its framework leaves "
    "unspecified: a column may come out negated, which changes any output that shows its sign";

}  // namespace tensorferry::lowering

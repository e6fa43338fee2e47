#pragma once

#include "ir/builder.h"

// The gamma function and its relatives, of float32 or float64. Operands broadcast, and what lies
// outside a function's domain gives NaN.
namespace tensorferry::lowering {

/// log |gamma(x)|.
Value log_gamma(Builder& b, Value x);
/// Its derivative, which is NaN at the poles below 0.
Value digamma(Builder& b, Value x);
/// The nth derivative of that.
Value polygamma(Builder& b, Value n, Value x);
/// Hurwitz's: the sum of (q + k)^-s for k from 0 on.
Value zeta(Builder& b, Value s, Value q);

/// The regularized incomplete gamma functions P and Q, which add up to 1.
Value lower_gamma(Builder& b, Value a, Value x);
Value upper_gamma(Builder& b, Value a, Value x);
/// The regularized incomplete beta function.
Value incomplete_beta(Builder& b, Value p, Value q, Value x);

}  // namespace tensorferry::lowering

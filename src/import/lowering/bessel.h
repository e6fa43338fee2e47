#pragma once

#include "ir/builder.h"

// Bessel functions of order 0 or 1, of float32 or float64. Y and K of a negative number are NaN.
namespace tensorferry::lowering {

Value bessel_j(Builder& b, int order, Value x);
Value bessel_y(Builder& b, int order, Value x);
/// If `scaled`, times exp(-|x|).
Value bessel_i(Builder& b, int order, Value x, bool scaled);
/// If `scaled`, times exp(x).
Value bessel_k(Builder& b, int order, Value x, bool scaled);

}  // namespace tensorferry::lowering

#pragma once

#include "ir/families/complex.h"

// The elementary functions of complex numbers, on their principal branches.
namespace tensorferry::lowering::complex_math {

Value angle(Builder& b, Complex z);
Value is_zero(Builder& b, Complex z);
Complex zero_where(Builder& b, Value condition, Complex z);
Complex divide(Builder& b, Complex x, Complex y);
Complex reciprocal(Builder& b, Complex z);
Complex sign(Builder& b, Complex z);
Complex exp(Builder& b, Complex z);
Complex log(Builder& b, Complex z);
Complex expm1(Builder& b, Complex z);
Complex log1p(Builder& b, Complex z);
Complex pow(Builder& b, Complex x, Complex y);
Complex sqrt(Builder& b, Complex z);
Complex rsqrt(Builder& b, Complex z);
Complex sinh(Builder& b, Complex z);
Complex cosh(Builder& b, Complex z);
Complex tanh(Builder& b, Complex z);
Complex sin(Builder& b, Complex z);
Complex cos(Builder& b, Complex z);
Complex tan(Builder& b, Complex z);
Complex sigmoid(Builder& b, Complex z);

}  // namespace tensorferry::lowering::complex_math

#pragma once

#include "ir/builder.h"

// The inverses of the error function and of the normal distribution, of float32 or float64. They
// are infinite at the ends of their domains, and NaN beyond.
namespace tensorferry::lowering {

Value inverse_erf(Builder& b, Value x);
Value normal_quantile(Builder& b, Value p);

}  // namespace tensorferry::lowering

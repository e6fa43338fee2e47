#pragma once

#include <functional>

#include "ir/builder.h"

// Ways to approximate a function in float32 or float64, to the precision of that type.
namespace tensorferry::lowering {

/// The gap between 1 and the next number.
double epsilon_of(DType dtype);

/// The coefficients start at the constant.
Value polynomial(Builder& b, Value x, const Reals& coefficients);

/// The power series with these coefficients, for as far as they count where |x| <= `reach`.
Value power_series(Builder& b, Value x, double reach,
                   const std::function<double(int)>& coefficient);

/// A polynomial that is fitted to a smooth `function` from `low` to `high`, while we convert. Its
/// error is relative to the function's largest value there.
Value fitted(Builder& b, Value x, double low, double high,
             const std::function<double(double)>& function);

/// first + a(1) / (b(1) + a(2) / (b(2) + ...)), in a loop that runs until each element has settled.
/// `terms(n)` gives a(n) and b(n), for a scalar of the same dtype.
Value continued_fraction(Builder& b, Value first,
                         const std::function<std::pair<Value, Value>(Value n)>& terms);

/// Where a function that `is_before` holds for at `from`, and not at `to`, changes.
double bisect(double from, double to, const std::function<bool(double)>& is_before);

}  // namespace tensorferry::lowering

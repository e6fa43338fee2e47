#pragma once

#include <algorithm>
#include <cmath>

#include "ir/graph.h"

namespace tensorferry {

inline bool all_finite(const Tensor& tensor) {
  return std::ranges::all_of(tensor.reals(), [](double x) { return std::isfinite(x); });
}

/// The number, if `value` is a constant, or a broadcast one, whose elements are all the same.
/// A large weight is not read to find out.
std::optional<double> uniform_number(Value value);

/// Whether every element is known to be 0.
bool is_all_zeros(Value x);

}  // namespace tensorferry

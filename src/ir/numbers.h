#pragma once

#include <algorithm>
#include <cmath>

#include "ir/tensor.h"

namespace tensorferry {

inline bool all_finite(const Tensor& tensor) {
  return std::ranges::all_of(tensor.reals(), [](double x) { return std::isfinite(x); });
}

}  // namespace tensorferry

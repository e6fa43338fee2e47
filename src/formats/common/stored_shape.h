#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <vector>

#include "formats/common/damage.h"

namespace tensorferry {

/// The shape of a tensor in a file. Throws Damage unless its size in bytes fits in an int64.
inline std::vector<int64_t> checked_shape(std::vector<int64_t> shape) {
  constexpr int64_t kWidestElement = 16;
  int64_t room = std::numeric_limits<int64_t>::max() / kWidestElement;
  for (const int64_t size : shape) {
    if (size < 0) damaged("a stored tensor has a negative size");
    room /= std::max<int64_t>(size, 1);
  }
  if (room == 0) damaged("a stored tensor is impossibly large");
  return shape;
}

}  // namespace tensorferry

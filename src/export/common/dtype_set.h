#pragma once

#include "ir/dtype.h"

namespace tensorferry {

/// A bit for each DType.
using DTypes = unsigned;

template <typename... Each>
constexpr DTypes dtypes(Each... dtype) {
  return ((1U << static_cast<unsigned>(dtype)) | ...);
}

constexpr DTypes kAnyDType = ~0U;

}  // namespace tensorferry

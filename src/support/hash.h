#pragma once

#include <cstddef>

namespace tensorferry {

inline size_t mix(size_t seed, size_t value) {
  const size_t spread = (seed ^ value) * 0x9e3779b97f4a7c15ULL;
  return (spread ^ (spread >> 29)) + 1;
}

}  // namespace tensorferry

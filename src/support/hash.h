#pragma once

#include <cstddef>

namespace tensorferry {

inline size_t mix(size_t seed, size_t value) {
  const size_t spread = (seed ^ value) * 0x9e3779b97f4a7c15ULL;
  return (spread ^ (spread >> 29)) + 1;
}

/// For tables whose keys have a `hash()` of their own.
struct OwnHash {
  template <typename Key>
  size_t operator()(const Key& key) const {
    return key.hash();
  }
};

}  // namespace tensorferry

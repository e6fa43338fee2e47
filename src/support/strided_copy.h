#pragma once

#include <cstdint>
#include <span>

namespace tensorferry {

/// For each index i of `shape`, copies the element at `dot(i, from_strides)` to
/// `dot(i, to_strides)`. An element has `width` bytes: 1, 2, 4 or 8. No size may be 0.
void copy_strided(const char* from, std::span<const int64_t> from_strides, char* to,
                  std::span<const int64_t> to_strides, std::span<const int64_t> shape,
                  size_t width);

}  // namespace tensorferry

#pragma once

#include <cstddef>
#include <cstdint>
#include <new>

namespace tensorferry {

/// A size from a file as that of a block of memory. In WebAssembly, a cast would cut it to 32 bits.
inline size_t addressable(uint64_t size) {
  if (size > PTRDIFF_MAX) throw std::bad_alloc();
  return static_cast<size_t>(size);
}

}  // namespace tensorferry

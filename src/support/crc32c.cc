#include "support/crc32c.h"

#include <array>
#include <cstring>

#if defined(__x86_64__)
#include <nmmintrin.h>
#endif

namespace tensorferry {
namespace {

constexpr uint32_t kReflectedPolynomial = 0x82f63b78;
constexpr size_t kWordSize = 8;

// Table n holds the effect of a byte that n more bytes follow, so a word takes one step.
constexpr auto kTables = [] {
  std::array<std::array<uint32_t, 256>, kWordSize> tables{};
  for (uint32_t byte = 0; byte < 256; ++byte) {
    uint32_t state = byte;
    for (auto& table : tables) {
      for (int bit = 0; bit < 8; ++bit) state = (state >> 1) ^ ((state & 1) * kReflectedPolynomial);
      table[byte] = state;
    }
  }
  return tables;
}();

#if defined(__x86_64__)
__attribute__((target("sse4.2"))) uint32_t sse42_crc32c(std::string_view bytes, uint32_t previous) {
  uint64_t state = ~previous;
  for (; bytes.size() >= kWordSize; bytes.remove_prefix(kWordSize)) {
    uint64_t word = 0;
    std::memcpy(&word, bytes.data(), kWordSize);
    state = _mm_crc32_u64(state, word);
  }
  for (const unsigned char byte : bytes) state = _mm_crc32_u8(state, byte);
  return ~static_cast<uint32_t>(state);
}
#endif

}  // namespace

uint32_t portable_crc32c(std::string_view bytes, uint32_t previous) {
  uint32_t state = ~previous;
  for (; bytes.size() >= kWordSize; bytes.remove_prefix(kWordSize)) {
    uint32_t next = 0;
    for (size_t i = 0; i < kWordSize; ++i, state >>= 8) {
      next ^= kTables[kWordSize - 1 - i][(state ^ static_cast<uint8_t>(bytes[i])) & 0xff];
    }
    state = next;
  }
  for (const unsigned char byte : bytes) state = (state >> 8) ^ kTables[0][(state ^ byte) & 0xff];
  return ~state;
}

uint32_t crc32c(std::string_view bytes, uint32_t previous) {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("sse4.2")) return sse42_crc32c(bytes, previous);
#endif
  return portable_crc32c(bytes, previous);
}

}  // namespace tensorferry

#include "support/crc32c.h"

#include <array>
#include <cstring>

#include "support/os/crc_instruction.h"

namespace tensorferry {
namespace {

constexpr uint32_t kReflectedPolynomial = 0x82f63b78;
constexpr size_t kWordSize = 8;

constexpr uint32_t times_x(uint32_t state) {
  return (state >> 1) ^ ((state & 1) * kReflectedPolynomial);
}

// Table n holds the effect of a byte that n more bytes follow, so a word takes one step.
constexpr auto kTables = [] {
  std::array<std::array<uint32_t, 256>, kWordSize> tables{};
  for (uint32_t byte = 0; byte < 256; ++byte) {
    uint32_t state = byte;
    for (auto& table : tables) {
      for (int bit = 0; bit < 8; ++bit) state = times_x(state);
      table[byte] = state;
    }
  }
  return tables;
}();

#ifdef TENSORFERRY_USES_CRC
constexpr size_t kLaneSize = 8192;

// A state is a polynomial whose highest bit is the constant term.
constexpr uint32_t kOne = 0x80000000;

/// What a lane of zeros multiplies a state by.
constexpr uint32_t kLaneOfZeros = [] {
  uint32_t state = kOne;
  for (size_t i = 0; i < kLaneSize; ++i) state = (state >> 8) ^ kTables[0][state & 0xff];
  return state;
}();

uint32_t after_lane_of_zeros(uint32_t state) {
  uint32_t product = 0;
  for (uint32_t term = kOne; term != 0; term >>= 1, state = times_x(state)) {
    if ((kLaneOfZeros & term) != 0) product ^= state;
  }
  return product;
}

uint64_t word_at(std::string_view bytes, size_t position) {
  uint64_t word = 0;
  std::memcpy(&word, bytes.data() + position, kWordSize);
  return word;
}

TENSORFERRY_USES_CRC uint32_t hardware_crc32c(std::string_view bytes, uint32_t previous) {
  uint64_t state = ~previous;
  // The instruction takes three cycles, but one can start in each, so three lanes run side by side.
  for (; bytes.size() >= 3 * kLaneSize; bytes.remove_prefix(3 * kLaneSize)) {
    uint64_t second = 0;
    uint64_t third = 0;
    for (size_t at = 0; at < kLaneSize; at += kWordSize) {
      state = os::crc_of_word(state, word_at(bytes, at));
      second = os::crc_of_word(second, word_at(bytes, kLaneSize + at));
      third = os::crc_of_word(third, word_at(bytes, 2 * kLaneSize + at));
    }
    state = after_lane_of_zeros(after_lane_of_zeros(state) ^ second) ^ third;
  }
  for (; bytes.size() >= kWordSize; bytes.remove_prefix(kWordSize)) {
    state = os::crc_of_word(state, word_at(bytes, 0));
  }
  return portable_crc32c(bytes, ~static_cast<uint32_t>(state));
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
#ifdef TENSORFERRY_USES_CRC
  if (os::has_crc_instruction()) return hardware_crc32c(bytes, previous);
#endif
  return portable_crc32c(bytes, previous);
}

}  // namespace tensorferry

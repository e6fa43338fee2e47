#pragma once

#include <cstdint>
#include <string_view>

namespace tensorferry {

/// The Castagnoli CRC of `bytes`. To checksum in parts, pass the result so far as `previous`.
uint32_t crc32c(std::string_view bytes, uint32_t previous = 0);

/// The same, as computed on processors without a CRC instruction.
uint32_t portable_crc32c(std::string_view bytes, uint32_t previous = 0);

}  // namespace tensorferry

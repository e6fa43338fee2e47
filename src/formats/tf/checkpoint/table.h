#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "support/bytes.h"

// The sorted key-value file of LevelDB, in which both checkpoint formats keep their records.
namespace tensorferry::tf {

using Table = std::map<std::string, Bytes, std::less<>>;

bool is_table(std::string_view content);

/// Verifies every block. Values stay views into `file` unless compressed. Throws Damage.
Table read_table(const Bytes& file);

/// The scrambled form in which checkpoints store a CRC.
uint32_t masked_checksum(uint32_t crc);

}  // namespace tensorferry::tf

#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

#include "formats/common/damage.h"

namespace tensorferry {

/// Reads little-endian fields in turn. Throws Damage at the end of its bytes.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  [[nodiscard]] std::string_view rest() const { return rest_; }
  [[nodiscard]] size_t left() const { return rest_.size(); }

  std::string_view take(uint64_t size) {
    if (size > rest_.size()) damaged("a record is cut short");
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }
  void skip(uint64_t size) { take(size); }

  uint64_t number(size_t width) {
    uint64_t value = 0;
    if (width > sizeof value) damaged("a number has {} bytes", width);
    std::memcpy(&value, take(width).data(), width);
    return value;
  }
  uint8_t byte() { return number(1); }

 private:
  std::string_view rest_;
};

}  // namespace tensorferry

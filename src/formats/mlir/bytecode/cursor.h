#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <string_view>
#include <vector>

#include "formats/common/damage.h"

namespace tensorferry::mlir {

/// Reads on through a part of a bytecode file. Throws Damage at its end.
class Cursor {
 public:
  /// A number whose lowest bit was a flag.
  struct Flagged {
    uint64_t number;
    bool flag;
  };

  explicit Cursor(std::string_view bytes = {}) : rest_(bytes) {}

  [[nodiscard]] std::string_view rest() const { return rest_; }

  std::string_view bytes(uint64_t count) {
    if (count > rest_.size()) damaged("it is cut short, or a size in it is too large");
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }
  uint8_t byte() { return bytes(1).front(); }

  /// The trailing zeros of the first byte count the bytes that follow.
  uint64_t number() {
    const uint8_t first = byte();
    const int more = std::countr_zero(first);
    uint64_t high = 0;
    bytes(more).copy(reinterpret_cast<char*>(&high), more);
    return first == 0 ? high : (high << 8 | first) >> (more + 1);
  }
  int64_t signed_number() {
    const auto [half, is_negative] = flagged();
    return static_cast<int64_t>(is_negative ? ~half : half);
  }
  Flagged flagged() {
    const uint64_t both = number();
    return {both >> 1, (both & 1) != 0};
  }
  /// One of an enumeration of a byte, which has no case 255 and need not list all that can occur.
  template <typename Code>
  Code code() {
    return static_cast<Code>(std::min<uint64_t>(number(), UINT8_MAX));
  }
  std::string_view blob() { return bytes(number()); }

  /// A count, and that many items. `read` must take a byte at least, which bounds them.
  template <typename Read>
  auto list(const Read& read) {
    std::vector<decltype(read())> items;
    for (uint64_t count = number(); count > 0; --count) items.push_back(read());
    return items;
  }

 private:
  std::string_view rest_;
};

/// The item that an index in the file refers to.
template <typename Table>
auto& entry_of(Table& table, uint64_t index, std::string_view kind) {
  if (index >= table.size()) damaged("it refers to {} that it lacks", kind);
  return table[index];
}

}  // namespace tensorferry::mlir

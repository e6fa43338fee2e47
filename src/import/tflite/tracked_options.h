#pragma once

#include <bitset>

#include "formats/common/flat_table.h"

namespace tensorferry::tflite {

/// A builtin operator's options. It remembers which were read, so that none is ignored.
class TrackedOptions {
 public:
  explicit TrackedOptions(const FlatTable& table) : table_(table) {}

  [[nodiscard]] bool flag(int slot, bool fallback = false) const {
    return reading(slot).flag(slot, fallback);
  }
  /// An enum of one byte. Refuses a value above `last`.
  [[nodiscard]] int choice(int slot, int last = UINT8_MAX) const;
  [[nodiscard]] int64_t integer(int slot, int32_t fallback = 0) const {
    return reading(slot).integer(slot, fallback);
  }
  [[nodiscard]] double real(int slot) const { return reading(slot).real(slot); }
  [[nodiscard]] std::string_view bytes(int slot) const { return reading(slot).bytes(slot); }
  template <typename Stored = int32_t>
  [[nodiscard]] Ints integers(int slot) const {
    return reading(slot).integers<Stored>(slot);
  }
  [[nodiscard]] Reals reals(int slot) const { return reading(slot).reals(slot); }

  /// Refuses an option that is set, unless it was read or is among the `harmless`.
  void require_all_read(const std::vector<int>& harmless) const;

 private:
  const FlatTable& reading(int slot) const {
    read_.set(slot);
    return table_;
  }

  FlatTable table_;
  mutable std::bitset<FlatTable::kMostSlots> read_;
};

}  // namespace tensorferry::tflite

#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "ir/tensor.h"

namespace tensorferry {

/// A part of `file`. Throws Damage if it reaches outside.
std::string_view checked_span(std::string_view file, uint64_t position, uint64_t size);

/// The number at `position`, which is checked likewise and need not be aligned.
template <typename T>
T load(std::string_view file, uint64_t position) {
  T value{};
  checked_span(file, position, sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

/// A table of a FlatBuffer, whose fields are known by their slots. Every read is checked against
/// the ends of the file, and throws Damage. What is absent is empty, or has its default.
class FlatTable {
 public:
  /// No table of the format comes near this, so a longer index is not searched.
  static constexpr int kMostSlots = 64;

  FlatTable() = default;
  /// `file` must outlive every table.
  static FlatTable root_of(std::string_view file);

  [[nodiscard]] bool has(int slot) const { return position_of(slot).has_value(); }
  /// The first slot from `first` on that holds a field. Writers leave out those at their default.
  [[nodiscard]] std::optional<int> next_field(int first) const;

  template <typename T>
  [[nodiscard]] T scalar(int slot, T fallback = {}) const {
    const auto position = position_of(slot);
    return position ? load<T>(file_, *position) : fallback;
  }
  [[nodiscard]] bool flag(int slot, bool fallback = false) const {
    return scalar<uint8_t>(slot, fallback ? 1 : 0) != 0;
  }
  /// An enum of one byte.
  [[nodiscard]] int choice(int slot) const { return scalar<uint8_t>(slot); }
  [[nodiscard]] int64_t integer(int slot, int32_t fallback = 0) const {
    return scalar<int32_t>(slot, fallback);
  }
  [[nodiscard]] double real(int slot) const { return scalar<float>(slot); }

  /// A string, or the content of a vector whose elements have this size.
  [[nodiscard]] std::string_view bytes(int slot, size_t element_size = 1) const;
  template <typename Stored = int32_t>
  [[nodiscard]] Ints integers(int slot) const {
    return numbers<Stored, int64_t>(slot);
  }
  [[nodiscard]] Reals reals(int slot) const { return numbers<float, double>(slot); }

  [[nodiscard]] FlatTable table(int slot) const;
  [[nodiscard]] std::vector<FlatTable> tables(int slot) const;

 private:
  FlatTable(std::string_view file, uint64_t start) : file_(file), start_(start) {}

  /// The index of a table's fields opens with its own size and the table's.
  [[nodiscard]] uint64_t index_position() const;
  [[nodiscard]] std::optional<uint64_t> position_of(int slot) const;
  /// Where the offset at `position` points.
  [[nodiscard]] uint64_t follow(uint64_t position) const;

  template <typename Stored, typename Wide>
  [[nodiscard]] std::vector<Wide> numbers(int slot) const {
    const std::string_view content = bytes(slot, sizeof(Stored));
    std::vector<Stored> stored(content.size() / sizeof(Stored));
    content.copy(reinterpret_cast<char*>(stored.data()), content.size());
    return {stored.begin(), stored.end()};
  }

  std::string_view file_;
  uint64_t start_ = 0;
};

}  // namespace tensorferry

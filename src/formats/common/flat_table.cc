#include "formats/common/flat_table.h"

#include <algorithm>

#include "formats/common/damage.h"

namespace tensorferry {

std::string_view checked_span(std::string_view file, uint64_t position, uint64_t size) {
  if (position > file.size() || size > file.size() - position) {
    damaged("it is cut short, or an offset in it points outside");
  }
  return file.substr(position, size);
}

FlatTable FlatTable::root_of(std::string_view file) { return {file, FlatTable(file, 0).follow(0)}; }

uint64_t FlatTable::follow(uint64_t position) const {
  return position + load<uint32_t>(file_, position);
}

uint64_t FlatTable::index_position() const { return start_ - load<int32_t>(file_, start_); }

std::optional<uint64_t> FlatTable::position_of(int slot) const {
  if (file_.empty()) return std::nullopt;
  const uint64_t index = index_position();
  const uint64_t entry = sizeof(uint16_t) * (2 + slot);
  if (entry + sizeof(uint16_t) > load<uint16_t>(file_, index)) return std::nullopt;
  const auto distance = load<uint16_t>(file_, index + entry);
  return distance == 0 ? std::nullopt : std::optional(start_ + distance);
}

std::optional<int> FlatTable::next_field(int first) const {
  if (file_.empty()) return std::nullopt;
  const int slots = load<uint16_t>(file_, index_position()) / int{sizeof(uint16_t)} - 2;
  for (int slot = first; slot < std::min(slots, kMostSlots); ++slot) {
    if (has(slot)) return slot;
  }
  return slots > kMostSlots ? std::optional(std::max(first, kMostSlots)) : std::nullopt;
}

std::string_view FlatTable::bytes(int slot, size_t element_size) const {
  const auto position = position_of(slot);
  if (!position) return {};
  const uint64_t start = follow(*position);
  return checked_span(file_, start + sizeof(uint32_t),
                      uint64_t{load<uint32_t>(file_, start)} * element_size);
}

FlatTable FlatTable::table(int slot) const {
  const auto position = position_of(slot);
  return position ? FlatTable(file_, follow(*position)) : FlatTable();
}

std::vector<FlatTable> FlatTable::tables(int slot) const {
  const std::string_view offsets = bytes(slot, sizeof(uint32_t));
  std::vector<FlatTable> found;
  for (size_t at = 0; at < offsets.size(); at += sizeof(uint32_t)) {
    found.push_back({file_, follow(offsets.data() - file_.data() + at)});
  }
  return found;
}

}  // namespace tensorferry

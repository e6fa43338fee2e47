#pragma once

#include <bit>
#include <cstdint>
#include <protozero/pbf_reader.hpp>
#include <string_view>
#include <vector>

// Protobuf's wire format, read without trust: whatever does not fit throws Damage.
namespace tensorferry {

static_assert(std::endian::native == std::endian::little, "numbers are used as they are stored");

/// Each takes its value off the front of `bytes`.
uint64_t take_varint(std::string_view& bytes);
uint32_t take_fixed32(std::string_view& bytes);
std::string_view take_bytes(std::string_view& bytes, uint64_t count);

/// Steps through the fields of a message, skipping those whose value is not asked for.
class WireReader {
 public:
  explicit WireReader(std::string_view message) : reader_(message.data(), message.size()) {}

  bool next();
  [[nodiscard]] uint32_t number() const { return reader_.tag(); }
  [[nodiscard]] bool holds_bytes() const;

  /// A string or a nested message.
  std::string_view bytes();
  int64_t integer();
  uint32_t fixed32();
  /// The varints of a repeated field, packed or not, back to back.
  std::string_view varints();
  /// The same for values that are `width` bytes each, 4 or 8.
  std::string_view fixed_values(size_t width);

 private:
  void expect(protozero::pbf_wire_type type) const;
  std::string_view unpacked_value(protozero::pbf_wire_type type);

  protozero::pbf_reader reader_;
  bool value_pending_ = false;
};

template <typename Field>
class Message : public WireReader {
 public:
  using WireReader::WireReader;
  [[nodiscard]] Field field() const { return static_cast<Field>(number()); }
};

/// Every value of a repeated string or message field.
template <typename Field>
std::vector<std::string_view> all_of(std::string_view message, Field field) {
  std::vector<std::string_view> values;
  for (Message<Field> reader(message); reader.next();) {
    if (reader.field() == field) values.push_back(reader.bytes());
  }
  return values;
}

/// The value of a single string or message field; empty if it is absent.
template <typename Field>
std::string_view bytes_of(std::string_view message, Field field) {
  std::string_view value;
  for (Message<Field> reader(message); reader.next();) {
    if (reader.field() == field) value = reader.bytes();
  }
  return value;
}

template <typename Field>
int64_t integer_of(std::string_view message, Field field, int64_t if_absent = 0) {
  int64_t value = if_absent;
  for (Message<Field> reader(message); reader.next();) {
    if (reader.field() == field) value = reader.integer();
  }
  return value;
}

struct MapEntry {
  std::string_view key;
  std::string_view value;
};
MapEntry parse_map_entry(std::string_view entry);

}  // namespace tensorferry

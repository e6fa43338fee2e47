#include "formats/common/wire.h"

#include <cstring>

#include "formats/common/damage.h"

namespace tensorferry {
namespace {

using WireType = protozero::pbf_wire_type;

[[noreturn]] void cut_short() { damaged("it is cut short"); }

template <typename Read>
auto guarded(Read read) {
  try {
    return read();
  } catch (const protozero::end_of_buffer_exception&) {
    cut_short();
  } catch (const protozero::exception&) {
    damaged("it holds bytes that are not valid protobuf");
  }
}

}  // namespace

uint64_t take_varint(std::string_view& bytes) {
  const char* position = std::to_address(bytes.begin());
  const char* end = position + bytes.size();
  const uint64_t value = guarded([&] { return protozero::decode_varint(&position, end); });
  bytes = {position, end};
  return value;
}

uint32_t take_fixed32(std::string_view& bytes) {
  uint32_t value = 0;
  std::memcpy(&value, take_bytes(bytes, sizeof value).data(), sizeof value);
  return value;
}

std::string_view take_bytes(std::string_view& bytes, uint64_t count) {
  if (count > bytes.size()) cut_short();
  const std::string_view taken = bytes.substr(0, count);
  bytes.remove_prefix(count);
  return taken;
}

bool WireReader::next() {
  return guarded([&] {
    if (value_pending_) reader_.skip();
    value_pending_ = reader_.next();
    return value_pending_;
  });
}

bool WireReader::holds_bytes() const { return reader_.wire_type() == WireType::length_delimited; }

std::string_view WireReader::bytes() {
  expect(WireType::length_delimited);
  value_pending_ = false;
  const protozero::data_view view = guarded([&] { return reader_.get_view(); });
  return {view.data(), view.size()};
}

int64_t WireReader::integer() {
  std::string_view value = unpacked_value(WireType::varint);
  return static_cast<int64_t>(take_varint(value));
}

uint32_t WireReader::fixed32() {
  std::string_view value = unpacked_value(WireType::fixed32);
  return take_fixed32(value);
}

std::string_view WireReader::varints() {
  return holds_bytes() ? bytes() : unpacked_value(WireType::varint);
}

std::string_view WireReader::fixed_values(size_t width) {
  if (!holds_bytes()) return unpacked_value(width == 4 ? WireType::fixed32 : WireType::fixed64);
  const std::string_view values = bytes();
  if (values.size() % width != 0) damaged("a list of numbers ends inside a number");
  return values;
}

// protozero only asserts this.
void WireReader::expect(WireType type) const {
  if (reader_.wire_type() != type) damaged("protobuf field {} has the wrong type", number());
}

std::string_view WireReader::unpacked_value(WireType type) {
  expect(type);
  value_pending_ = false;
  const protozero::data_view rest = reader_.data();
  guarded([&] { reader_.skip(); });
  return {rest.data(), rest.size() - reader_.length()};
}

MapEntry parse_map_entry(std::string_view entry) {
  enum class Field { kKey = 1, kValue = 2 };
  return {bytes_of(entry, Field::kKey), bytes_of(entry, Field::kValue)};
}

}  // namespace tensorferry

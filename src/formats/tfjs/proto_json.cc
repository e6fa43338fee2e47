#include "formats/tfjs/proto_json.h"

#include <algorithm>
#include <limits>
#include <protozero/pbf_writer.hpp>

#include "formats/common/damage.h"
#include "formats/common/encodings.h"
#include "formats/tf/data_type.h"
#include "support/text.h"

namespace tensorferry::tfjs {
namespace {

using protozero::pbf_writer;
using tf::TextField;
using tf::ValueKind;

const std::string& text_in(const Json& value) { return value.get_ref<const std::string&>(); }

/// "tensorShape" as "tensor_shape". JSON may spell a field either way.
std::string snake_case(std::string_view name) {
  std::string snake;
  for (const char letter : name) {
    if (letter >= 'A' && letter <= 'Z') {
      snake += {'_', static_cast<char>(letter - 'A' + 'a')};
    } else {
      snake += letter;
    }
  }
  return snake;
}

/// The first converters wrote a list of character codes.
std::string bytes_in(const Json& value) {
  if (!value.is_array()) return from_base64(text_in(value));
  std::string bytes;
  for (const Json& code : value) bytes += static_cast<char>(integer_in(code));
  return bytes;
}

/// JSON has no NaN or Infinity, so those come in quotes.
double real_in(const Json& value) {
  if (!value.is_string()) return value.get<double>();
  char* end = nullptr;
  const double real = std::strtod(text_in(value).c_str(), &end);
  if (text_in(value).empty() || *end != '\0') damaged("'{}' is not a number", text_in(value));
  return real;
}

int64_t data_type_in(const Json& value) {
  if (!value.is_string()) return integer_in(value);
  const auto dtype = tf::data_type_spelt(text_in(value));
  if (!dtype) damaged("'{}' is not a type such as DT_FLOAT", text_in(value));
  return static_cast<int64_t>(*dtype);
}

void add_bytes(const TextField& field, const std::string& bytes, pbf_writer& writer) {
  if (bytes.size() > std::numeric_limits<int32_t>::max()) damaged("a value is larger than 2 GB");
  writer.add_bytes(field.number, bytes);
}

void add_value(const TextField& field, const Json& value, pbf_writer& writer) {
  switch (field.kind) {
    case ValueKind::kMessage:
      return add_bytes(field, json_to_wire(value, {field.nested, field.nested_count}), writer);
    case ValueKind::kString:
      return add_bytes(field, text_in(value), writer);
    case ValueKind::kBytes:
      return add_bytes(field, bytes_in(value), writer);
    case ValueKind::kInteger:
      return writer.add_int64(field.number, integer_in(value));
    case ValueKind::kBool:
      return writer.add_bool(field.number, value.get<bool>());
    case ValueKind::kFloat:
      return writer.add_float(field.number, static_cast<float>(real_in(value)));
    case ValueKind::kDouble:
      return writer.add_double(field.number, real_in(value));
    case ValueKind::kDataType:
      return writer.add_int64(field.number, data_type_in(value));
  }
}

void add_map(const TextField& field, const Json& map, pbf_writer& writer) {
  for (const auto& [key, value] : map.get_ref<const Json::object_t&>()) {
    std::string entry;
    pbf_writer entry_writer(entry);
    add_bytes(field.nested[0], key, entry_writer);
    add_value(field.nested[1], value, entry_writer);
    add_bytes(field, entry, writer);
  }
}

void add_field(const TextField& field, const Json& value, pbf_writer& writer) {
  const bool is_map = field.nested_count == 2 && field.nested[0].name == "key";
  const bool is_list = value.is_array() && (field.kind != ValueKind::kBytes || value.empty() ||
                                            !value.front().is_number());
  if (is_map) {
    add_map(field, value, writer);
  } else if (is_list) {
    for (const Json& item : value) add_value(field, item, writer);
  } else {
    add_value(field, value, writer);
  }
}

}  // namespace

std::string json_to_wire(const Json& message, tf::TextSchema schema) {
  std::string wire;
  pbf_writer writer(wire);
  for (const auto& [name, value] : message.get_ref<const Json::object_t&>()) {
    const auto field = std::ranges::find(schema, snake_case(name), &TextField::name);
    if (field != schema.end() && !value.is_null()) add_field(*field, value, writer);
  }
  return wire;
}

tf::NodeDef parse_node(const Json& node) {
  const auto as_wire = [&] { return json_to_wire(node, tf::node_text_schema()); };
  return tf::parse_node_def(Bytes(reading_json(as_wire)));
}

}  // namespace tensorferry::tfjs

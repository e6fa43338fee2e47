#include "formats/common/json.h"

#include "formats/common/damage.h"
#include "support/text.h"

namespace tensorferry {

bool is_json_object(std::string_view content) {
  constexpr size_t kOpening = 256;
  content = trim(without_byte_order_mark(content).substr(0, kOpening));
  // Binary files begin with a brace now and then.
  return content.starts_with('{') && trim(content.substr(1)).find_first_of("\"}") == 0;
}

const Json& json_member(const Json& root, std::initializer_list<const char*> keys) {
  static const Json kAbsent;
  const Json* value = &root;
  for (const char* key : keys) {
    const auto found = value->find(key);
    if (found == value->end()) return kAbsent;
    value = &*found;
  }
  return *value;
}

int64_t integer_in(const Json& value) {
  if (value.is_number_integer()) return value.get<int64_t>();
  // To JavaScript, 3.0 is 3.
  const std::string text =
      value.is_string() ? value.get<std::string>() : fmt::format("{}", value.get<double>());
  const auto number = parse_integer(text);
  if (!number) damaged("'{}' is not a whole number", text);
  return *number;
}

void report_bad_json(const Json::exception& error) {
  // Without the library's label in front, and without the input that it quotes, however long.
  std::string_view cause = error.what();
  cause.remove_prefix(cause.find("] ") + 2);
  damaged("{}", cause.substr(0, cause.find("; last read")));
}

}  // namespace tensorferry

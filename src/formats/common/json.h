#pragma once

#include <cstdint>
#include <initializer_list>
#include <nlohmann/json.hpp>
#include <string_view>

namespace tensorferry {

using Json = nlohmann::json;

/// Whether it begins as a JSON object does.
bool is_json_object(std::string_view content);

/// The value at the end of these keys, or null, over which a loop runs no turn.
const Json& json_member(const Json& root, std::initializer_list<const char*> keys);

/// A whole number, which may be in quotes.
int64_t integer_in(const Json& value);

[[noreturn]] void report_bad_json(const Json::exception& error);

/// Calls `read`, and turns the library's errors, of syntax or of a value's type, into Damage.
template <typename Read>
auto reading_json(Read read) {
  try {
    return read();
  } catch (const Json::exception& error) {
    report_bad_json(error);
  }
}

}  // namespace tensorferry

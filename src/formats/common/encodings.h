#pragma once

#include <string>
#include <string_view>

namespace tensorferry {

/// Readers of protobuf and of JSON turn down any other string.
bool is_valid_utf8(std::string_view text);

std::string to_base64(std::string_view bytes);

/// Takes the alphabet for URLs too. Throws Damage.
std::string from_base64(std::string_view text);

}  // namespace tensorferry

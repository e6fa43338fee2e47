#pragma once

#include <string>
#include <string_view>

#include "formats/common/json.h"

namespace tensorferry::keras {

/// Parses JSON as Keras writes it. NaN and Infinity become numbers, and tuples arrays. It nests
/// little enough to recurse into. Throws Damage.
Json parse_python_json(std::string_view text);

/// The string under `key`, or "" if there is none.
std::string text_member(const Json& object, const char* key);

}  // namespace tensorferry::keras

#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "formats/tf/text/schema.h"

namespace tensorferry::tfjs {

using Json = nlohmann::json;

/// Rewrites a message in protobuf's JSON form as the binary one, so that a single parser serves
/// both. Fields that the schema lacks are dropped, so it also bounds the nesting. Throws Damage, or
/// the JSON library's errors for a value of the wrong type.
std::string json_to_wire(const Json& message, tf::TextSchema schema);

/// A whole number, which may be in quotes.
int64_t integer_in(const Json& value);

}  // namespace tensorferry::tfjs

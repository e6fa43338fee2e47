#pragma once

#include <string>

#include "formats/common/json.h"
#include "formats/tf/graph_def.h"
#include "formats/tf/text/schema.h"

namespace tensorferry::tfjs {

/// Rewrites a message in protobuf's JSON form as the binary one, so that a single parser serves
/// both. Fields that the schema lacks are dropped, so it also bounds the nesting. Throws Damage, or
/// the JSON library's errors for a value of the wrong type.
std::string json_to_wire(const Json& message, tf::TextSchema schema);

/// A NodeDef in that form. Throws Damage.
tf::NodeDef parse_node(const Json& node);

}  // namespace tensorferry::tfjs

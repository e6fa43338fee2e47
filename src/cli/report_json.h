#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "tensorferry/tensorferry.h"

namespace tensorferry::cli {

using Json = nlohmann::ordered_json;

/// Every field under its own name. What is unknown is null.
Json report_json(const Report& report);
Json options_json(const Options& options);

/// A field that is left out keeps its default.
Options options_from_json(const Json& json);

/// As a report lists them.
std::vector<Obstacle> obstacles_from_json(const Json& json);

/// Indented, in ASCII.
std::string json_text(const Json& json);

}  // namespace tensorferry::cli

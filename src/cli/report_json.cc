#include "cli/report_json.h"

#include <nlohmann/json.hpp>

#include "support/text.h"

namespace tensorferry::cli {
namespace {

using Json = nlohmann::ordered_json;

template <typename Item, typename Convert>
Json array_of(const std::vector<Item>& items, Convert convert) {
  Json array = Json::array();
  for (const Item& item : items) array.push_back(convert(item));
  return array;
}

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json dimension_json(const std::string& dimension) {
  const std::optional<int64_t> number = parse_integer(dimension);
  return number ? Json(*number) : Json(dimension);
}

Json endpoint_json(const Endpoint& endpoint) {
  return {{"name", endpoint.name},
          {"dtype", text_or_null(endpoint.dtype)},
          {"shape", endpoint.shape ? array_of(*endpoint.shape, dimension_json) : Json()}};
}

Json obstacle_json(const Obstacle& obstacle) {
  return {{"op", obstacle.op},
          {"reason", obstacle.reason},
          {"advice", text_or_null(obstacle.advice)},
          {"nodes", obstacle.nodes}};
}

}  // namespace

std::string report_as_json(const Report& report) {
  const Json json = {{"format", report.format},
                     {"signature", text_or_null(report.signature)},
                     {"signatures", report.signatures},
                     {"inputs", array_of(report.inputs, endpoint_json)},
                     {"outputs", array_of(report.outputs, endpoint_json)},
                     {"ops", report.ops},
                     {"notes", report.notes},
                     {"obstacles", array_of(report.obstacles, obstacle_json)}};
  return json.dump(2, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace) + "\n";
}

}  // namespace tensorferry::cli

#include "cli/report_json.h"

#include <cmath>

#include "support/text.h"

namespace tensorferry::cli {
namespace {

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
  Json json{{"name", endpoint.name},
            {"dtype", text_or_null(endpoint.dtype)},
            {"shape", endpoint.shape ? array_of(*endpoint.shape, dimension_json) : Json()}};
  if (endpoint.scale)
    json.update({{"scale", *endpoint.scale}, {"zero_point", endpoint.zero_point}});
  return json;
}

/// JSON has no numbers for these three.
Json real_json(double number) {
  if (std::isnan(number)) return "nan";
  return std::isinf(number) ? Json(number < 0 ? "-inf" : "inf") : Json(number);
}

Json elements_json(const Elements& elements) {
  const auto* reals = std::get_if<std::vector<double>>(&elements);
  if (reals != nullptr) return array_of(*reals, real_json);
  return std::visit([](const auto& items) { return Json(items); }, elements);
}

Json variable_json(const Variable& variable) {
  return {{"name", variable.name},
          {"dtype", variable.dtype},
          {"shape", variable.shape ? Json(*variable.shape) : Json()},
          {"input", text_or_null(variable.input)},
          {"output", text_or_null(variable.output)},
          {"start", variable.start ? elements_json(*variable.start) : Json()}};
}

Json layer_json(const LayerSummary& layer) {
  return {{"name", layer.name},
          {"type", layer.type},
          {"outputs", array_of(layer.outputs, endpoint_json)}};
}

Json obstacle_json(const Obstacle& obstacle) {
  return {{"op", obstacle.op},
          {"reason", obstacle.reason},
          {"advice", text_or_null(obstacle.advice)},
          {"nodes", obstacle.nodes}};
}

template <typename AnyOptions, typename Visit>
void for_each_option(AnyOptions& options, Visit visit) {
  visit("to", options.to);
  visit("shapes", options.shapes);
  visit("inputs", options.inputs);
  visit("outputs", options.outputs);
  visit("signature", options.signature);
  visit("signatures", options.signatures);
  visit("tags", options.tags);
  visit("opset", options.opset);
  visit("inputs_as_nchw", options.inputs_as_nchw);
  visit("outputs_as_nchw", options.outputs_as_nchw);
  visit("inputs_as_nhwc", options.inputs_as_nhwc);
  visit("outputs_as_nhwc", options.outputs_as_nhwc);
  visit("rename_inputs", options.rename_inputs);
  visit("rename_outputs", options.rename_outputs);
  visit("dequantize", options.dequantize);
  visit("unroll", options.unroll);
  visit("optimize", options.optimize);
  visit("weights", options.weights);
  visit("state", options.state);
  visit("assume_finite", options.assume_finite);
  visit("fast_int8", options.fast_int8);
  visit("allow_extensions", options.allow_extensions);
  visit("runtime", options.runtime);
  visit("quantize", options.quantize);
  visit("io", options.io);
  visit("ranges", options.ranges);
}

}  // namespace

Json report_json(const Report& report) {
  return {{"format", report.format},
          {"signature", text_or_null(report.signature)},
          {"signatures", report.signatures},
          {"inputs", array_of(report.inputs, endpoint_json)},
          {"outputs", array_of(report.outputs, endpoint_json)},
          {"state", array_of(report.state, variable_json)},
          {"layers", array_of(report.layers, layer_json)},
          {"ops", report.ops},
          {"notes", report.notes},
          {"obstacles", array_of(report.obstacles, obstacle_json)},
          {"file", text_or_null(report.file)},
          {"others", array_of(report.others, report_json)},
          {"accuracy", nullptr}};
}

Json options_json(const Options& options) {
  Json json;
  for_each_option(options, [&](const char* key, const auto& value) { json[key] = value; });
  return json;
}

Options options_from_json(const Json& json) {
  Options options;
  for_each_option(options, [&](const char* key, auto& value) { value = json.value(key, value); });
  return options;
}

std::vector<Obstacle> obstacles_from_json(const Json& json) {
  std::vector<Obstacle> obstacles;
  for (const Json& each : json) {
    const Json& advice = each.at("advice");
    obstacles.push_back({each.at("op"), each.at("reason"),
                         advice.is_null() ? "" : advice.get<std::string>(), each.at("nodes")});
  }
  return obstacles;
}

std::string json_text(const Json& json) {
  return json.dump(2, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace) + "\n";
}

}  // namespace tensorferry::cli

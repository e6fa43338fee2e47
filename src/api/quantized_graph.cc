#include <algorithm>
#include <set>

#include "api/quantization.h"
#include "passes/lower.h"
#include "passes/quantize/quantize.h"
#include "support/errors.h"
#include "support/text.h"

namespace tensorferry {
namespace {

void report_scales(std::vector<Endpoint>& endpoints,
                   const std::map<std::string, Quantization>& quantized, DType dtype,
                   std::vector<std::string>& notes) {
  for (Endpoint& endpoint : endpoints) {
    if (const auto found = quantized.find(endpoint.name); found != quantized.end()) {
      endpoint.scale = found->second.scales.front();
      endpoint.zero_point = found->second.zero_points.front();
      notes.push_back(
          fmt::format("'{}' is quantized: {}", endpoint.name, meaning_of(found->second, dtype)));
    } else if (endpoint.dtype == name_of(DType::kF32)) {
      notes.push_back(fmt::format(
          "'{}' stays float32, since it is state, a constant, or read by no integer kernel",
          endpoint.name));
    }
  }
}

void note_float_layers(const Graph& graph, std::vector<std::string>& notes) {
  std::vector<std::string> names;
  std::set<std::string> seen;
  const auto add = [&](const Node& node) {
    const bool is_layer = node.is(Trait::kRecurrent) ||
                          (node.is(Trait::kProduct) && node.input(1).constant() != nullptr);
    if (is_layer && seen.insert(node.origin->name).second) names.push_back(node.origin->name);
  };
  for (const Node* node : graph.main.nodes) {
    if (node->is(Trait::kRecurrent)) add(*node);
    for (const Region& region : node->regions) for_each_node(region, add);
  }
  if (names.empty()) return;
  notes.push_back(fmt::format(
      "layers in loops and branches stay float32, as {} do; --unroll opens a loop of fixed length",
      join_some(names, 3)));
}

}  // namespace

Graph quantized(Graph graph, const Target& target, quantizer::Scheme scheme, Report& report) {
  // A graph that is not whole has other tensors, and is lowered only for its obstacles.
  if (!report.obstacles.empty()) scheme.calibration = nullptr;
  quantizer::QuantizedGraph result =
      quantizer::quantize_graph(prepare_for_integers(std::move(graph), target), target, scheme);
  if (scheme.io && scheme.calibration != nullptr) {
    report_scales(report.inputs, result.inputs, *scheme.io, report.notes);
    report_scales(report.outputs, result.outputs, *scheme.io, report.notes);
  }
  note_float_layers(result.graph, report.notes);
  return std::move(result.graph);
}

}  // namespace tensorferry

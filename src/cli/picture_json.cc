#include "cli/picture_json.h"

#include <array>

#include "cli/terminal.h"
#include "support/text.h"

namespace tensorferry::cli {
namespace {

/// The flags take lists, and --inputs a shape in brackets behind a name.
bool fits_in_a_flag(const std::string& name) {
  return name.find_first_of(",[") == std::string::npos && trim(name) == name &&
         printable(name) == name;
}

Json edge_json(const Picture::Edge& edge) {
  const Endpoint& tensor = edge.tensor;
  const bool can_be_named = fits_in_a_flag(tensor.name);
  return {{"name", tensor.name},
          {"dtype", tensor.dtype},
          {"shape", tensor.shape ? Json(*tensor.shape) : Json()},
          {"producer", edge.producer},
          {"start", edge.can_start && can_be_named},
          {"stop", edge.can_stop && can_be_named}};
}

Json picture_node_json(const Picture::Node& node) {
  constexpr std::array kKinds = {"input", "op", "output"};
  return {{"kind", kKinds[static_cast<size_t>(node.kind)]},
          {"op", node.origin.op},
          {"path", node.path},
          {"inputs", node.inputs},
          {"outputs", node.outputs},
          {"obstacles", node.obstacles}};
}

}  // namespace

Json drawing_json(const Drawing& drawing) {
  Json nodes = Json::array();
  for (const Picture::Node& node : drawing.picture.nodes) nodes.push_back(picture_node_json(node));
  Json tensors = Json::array();
  for (const Picture::Edge& edge : drawing.picture.edges) tensors.push_back(edge_json(edge));
  return {{"report", report_json(drawing.report)},
          {"nodes", std::move(nodes)},
          {"tensors", std::move(tensors)}};
}

}  // namespace tensorferry::cli

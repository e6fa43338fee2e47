#include "import/onnx/graph_index.h"

#include "formats/common/damage.h"

namespace tensorferry::onnx {
namespace {

template <typename Map>
auto entry_or_null(const Map& entries, std::string_view name) {
  const auto found = entries.find(name);
  return found == entries.end() ? nullptr : found->second;
}

}  // namespace

GraphIndex::GraphIndex(const StoredGraph& graph, GraphIndexes& subgraphs) {
  for (const auto* values : {&graph.inputs, &graph.outputs, &graph.inner_values}) {
    for (const StoredValue& value : *values) declarations_.emplace(value.name, &value);
  }
  for (const StoredValue& input : graph.inputs) inputs_.insert(input.name);
  for (const StoredTensor& tensor : graph.initializers) initializers_[tensor.name] = &tensor;
  for (const StoredNode& node : graph.nodes) {
    for (const std::string_view name : node.outputs) {
      if (name.empty()) continue;
      if (defines(name)) damaged("its graph gives '{}' a value twice", name);
      producers_[name] = &node;
    }
  }
  std::unordered_set<std::string_view> outer_names;
  const auto use = [&](std::string_view name) {
    if (!defines(name) && outer_names.insert(name).second) outer_values_.push_back(name);
  };
  for (const StoredNode& node : graph.nodes) {
    for (const StoredAttribute& attribute : node.attributes) {
      const auto* subgraph = std::get_if<std::shared_ptr<const StoredGraph>>(&attribute.value);
      if (subgraph == nullptr) continue;
      const Names& outer = subgraphs.of(**subgraph).outer_values_;
      Names& all = needs_.try_emplace(&node, node.inputs).first->second;
      all.insert(all.end(), outer.begin(), outer.end());
    }
    for (const std::string_view name : needs(node)) use(name);
  }
  for (const StoredValue& output : graph.outputs) use(output.name);
}

const StoredNode* GraphIndex::producer(std::string_view name) const {
  return entry_or_null(producers_, name);
}

const StoredTensor* GraphIndex::initializer(std::string_view name) const {
  return entry_or_null(initializers_, name);
}

const StoredValue* GraphIndex::declaration(std::string_view name) const {
  return entry_or_null(declarations_, name);
}

bool GraphIndex::defines(std::string_view name) const {
  return producers_.contains(name) || initializers_.contains(name) || is_input(name);
}

const GraphIndex::Names& GraphIndex::needs(const StoredNode& node) const {
  const auto found = needs_.find(&node);
  return found == needs_.end() ? node.inputs : found->second;
}

const GraphIndex& GraphIndexes::of(const StoredGraph& graph) {
  if (const auto found = indexes_.find(&graph); found != indexes_.end()) return found->second;
  GraphIndex index(graph, *this);
  return indexes_.emplace(&graph, std::move(index)).first->second;
}

}  // namespace tensorferry::onnx

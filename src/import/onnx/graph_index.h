#pragma once

#include <unordered_map>
#include <unordered_set>

#include "formats/onnx/stored_model.h"

namespace tensorferry::onnx {

class GraphIndexes;

/// Where each value of one graph comes from. The order of the nodes in the file does not matter.
class GraphIndex {
 public:
  using Names = std::vector<std::string_view>;

  GraphIndex(const StoredGraph& graph, GraphIndexes& subgraphs);

  // Each is null if the graph has none for this value.
  [[nodiscard]] const StoredNode* producer(std::string_view name) const;
  [[nodiscard]] const StoredTensor* initializer(std::string_view name) const;
  [[nodiscard]] const StoredValue* declaration(std::string_view name) const;

  [[nodiscard]] bool is_input(std::string_view name) const { return inputs_.contains(name); }
  [[nodiscard]] bool defines(std::string_view name) const;
  /// The operands of one of its nodes, and the values that the node's subgraphs take from outside.
  [[nodiscard]] const Names& needs(const StoredNode& node) const;

 private:
  template <typename Entry>
  using ByName = std::unordered_map<std::string_view, const Entry*>;

  ByName<StoredNode> producers_;
  ByName<StoredTensor> initializers_;
  ByName<StoredValue> declarations_;
  std::unordered_set<std::string_view> inputs_;
  /// What it uses but does not define, in order of first use.
  Names outer_values_;
  /// For the nodes that have subgraphs.
  std::unordered_map<const StoredNode*, Names> needs_;
};

/// Indexes each graph of a model once.
class GraphIndexes {
 public:
  const GraphIndex& of(const StoredGraph& graph);

 private:
  std::unordered_map<const StoredGraph*, GraphIndex> indexes_;
};

}  // namespace tensorferry::onnx

#include "import/tf/graph_endpoints.h"

#include <algorithm>
#include <array>
#include <set>
#include <unordered_set>

#include "formats/tf/data_type.h"
#include "import/tf/declared_types.h"
#include "import/tf/edge.h"
#include "support/flat_map.h"
#include "tensorferry/error.h"

namespace tensorferry::tf {
namespace {

using Names = FlatMap<std::string_view>;
using Consumers = FlatMap<std::string_view, std::vector<std::string_view>>;

/// Up to this version of GraphDef, an empty shape on a Placeholder also meant an unknown rank.
constexpr int kLastAmbiguousScalarVersion = 21;

/// A graph that was built for training reads its inputs from a dataset.
bool reads_dataset(const NodeDef& node) { return node.op.starts_with("IteratorGetNext"); }

bool is_placeholder(const NodeDef& node) {
  return node.op == "Placeholder" || node.op == "PlaceholderV2" || reads_dataset(node);
}

/// Whether it serves training, saving or logging; whatever follows from it does too.
bool is_housekeeping(const NodeDef& node) {
  constexpr std::array kPrefixes{"Save",
                                 "Restore",
                                 "Apply",
                                 "ResourceApply",
                                 "SparseApply",
                                 "ResourceSparseApply",
                                 "Initialize",
                                 "LookupTableImport",
                                 "IsVariableInitialized",
                                 "VarIsInitializedOp",
                                 "IteratorToStringHandle",
                                 "ShardedFile"};
  const auto in_gradients = [](std::string_view scope) {
    return scope == "gradient_tape" || scope == "gradients" || scope.starts_with("gradients_");
  };
  return std::ranges::any_of(kPrefixes, [&](const char* op) { return node.op.starts_with(op); }) ||
         node.op.find("Summary") != std::string::npos ||
         std::ranges::any_of(split(node.name, '/'), in_gradients);
}

bool gives_no_answer(const NodeDef& node) {
  static const std::unordered_set<std::string_view> kOps{
      "NoOp",        "Assert", "PrintV2", "Variable",           "VariableV2",
      "VarHandleOp", "Switch", "Exit",    "TensorArrayCloseV3", "PlaceholderWithDefault"};
  return kOps.contains(node.op) || is_placeholder(node) || node.op.starts_with("Assign");
}

/// The nodes that `is_source` picks, and all that take data from them.
Names downstream_of(const GraphDef& graph, const Consumers& consumers,
                    bool (*is_source)(const NodeDef&)) {
  std::vector<std::string_view> pending;
  for (const NodeDef& node : graph.nodes) {
    if (is_source(node)) pending.push_back(node.name);
  }
  Names reached;
  while (!pending.empty()) {
    const std::string_view name = pending.back();
    pending.pop_back();
    const auto next = consumers.find(name);
    if (!reached.try_emplace(name).second || next == consumers.end()) continue;
    pending.insert(pending.end(), next->second.begin(), next->second.end());
  }
  return reached;
}

void add_dataset_elements(const NodeDef& node, std::vector<PlannedInput>& inputs) {
  const AttrValue* shapes = node.find("output_shapes");
  for (size_t i = 0; shapes != nullptr && i < shapes->shapes.size(); ++i) {
    const std::string tensor = node.name + ":" + std::to_string(i);
    inputs.push_back({tensor, tensor, element_type(result_type(node, Edge(tensor))),
                      to_size_specs(shapes->shapes[i])});
  }
}

/// Some graphs, such as the first Inception, hold a sample image that their users feed over.
std::vector<PlannedInput> sample_files(const GraphDef& graph) {
  std::set<std::string_view> decoded;
  for (const NodeDef& node : graph.nodes) {
    if ((node.op == "DecodeJpeg" || node.op == "DecodePng") && !node.inputs.empty()) {
      decoded.insert(Edge(node.inputs.front()).node);
    }
  }
  std::vector<PlannedInput> inputs;
  for (const NodeDef& node : graph.nodes) {
    if (node.op != "Const" || !decoded.contains(node.name)) continue;
    inputs.push_back({node.name + ":0", node.name + ":0", DType::kString, SizeSpecs()});
  }
  return inputs;
}

}  // namespace

std::vector<PlannedInput> find_placeholders(const GraphDef& graph) {
  std::vector<PlannedInput> inputs;
  for (const NodeDef& node : graph.nodes) {
    if (!is_placeholder(node)) continue;
    if (reads_dataset(node)) {
      add_dataset_elements(node, inputs);
      continue;
    }
    PlannedInput input{node.name + ":0", node.name + ":0",
                       element_type(result_type(node, Edge(node.name)))};
    if (const AttrValue* shape = node.find("shape"); shape && !shape->shapes.empty()) {
      input.sizes = to_size_specs(shape->shapes.front());
    }
    if (input.sizes && input.sizes->empty() && node.op == "Placeholder" &&
        graph.producer_version <= kLastAmbiguousScalarVersion) {
      input.sizes.reset();
      input.may_be_scalar = true;
    }
    inputs.push_back(std::move(input));
  }
  return inputs.empty() ? sample_files(graph) : inputs;
}

std::vector<const NodeDef*> find_final_nodes(const GraphDef& graph) {
  Consumers consumers;
  for (const NodeDef& node : graph.nodes) {
    for (const std::string& input : node.inputs) {
      if (const Edge edge(input); !edge.is_control) consumers[edge.node].push_back(node.name);
    }
  }
  const Names housekeeping = downstream_of(graph, consumers, is_housekeeping);
  Names used;
  for (const NodeDef& node : graph.nodes) {
    if (housekeeping.contains(node.name)) continue;
    for (const std::string& input : node.inputs) used.try_emplace(Edge(input).node);
  }
  const auto is_used = [&](const NodeDef& node) { return used.contains(node.name); };
  if (std::ranges::all_of(graph.nodes, is_used)) {
    throw FileError("the graph has a cycle and no node outside it; export the model again");
  }
  // The two halves of a TF1 condition's pivot are made whether or not a branch uses them.
  const auto is_pivot = [](std::string_view name) {
    return name.ends_with("/switch_t") || name.ends_with("/switch_f") || name.ends_with("/pred_id");
  };
  std::vector<const NodeDef*> finals;
  for (const NodeDef& node : graph.nodes) {
    if (!used.contains(node.name) && !housekeeping.contains(node.name) && !gives_no_answer(node) &&
        !is_pivot(node.name)) {
      finals.push_back(&node);
    }
  }
  if (finals.size() < 2) return finals;
  const Names fed = downstream_of(graph, consumers, is_placeholder);
  const auto is_fed = [&](const NodeDef* node) { return fed.contains(node->name); };
  if (std::ranges::any_of(finals, is_fed)) std::erase_if(finals, std::not_fn(is_fed));
  return finals;
}

}  // namespace tensorferry::tf

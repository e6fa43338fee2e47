// OpenCV plans its buffers as if a loop's body ran once, and miscounts the uses of those that pass
// into a subgraph or out of it. So each such value gets a buffer of its own, which is never reused:
// it is copied, and a Shape at the end of its graph counts as its last use.
#include <algorithm>
#include <set>
#include <utility>

#include "export/onnx/profiles/opencv/parts.h"

namespace tensorferry::onnx::opencv {
namespace {

std::vector<GraphProto*> subgraphs_of(const NodeProto& node) {
  std::vector<GraphProto*> graphs;
  for (const Attribute& attribute : node.attributes) {
    if (const auto* inner = std::get_if<std::shared_ptr<GraphProto>>(&attribute.value)) {
      graphs.push_back(inner->get());
    }
  }
  return graphs;
}

class BufferKeeper {
 public:
  BufferKeeper(GraphProto& main, std::function<Name()> new_name)
      : main_(main), new_name_(std::move(new_name)) {
    for (const auto& [name, tensor] : main.initializers) constants_.insert(name);
  }

  void run() {
    const std::set<Name> crossing = separate(main_);
    keep_alive(main_, [&](const Name& x) { return crossing.contains(x); });
  }

 private:
  /// Returns the names that pass into the graph's branches and loops, or out of them.
  std::set<Name> separate(GraphProto& graph) {
    std::set<Name> crossing;
    for (NodeProto& node : std::exchange(graph.nodes, {})) {
      if (!subgraphs_of(node).empty()) {
        crossing.merge(add_control_flow(graph, std::move(node)));
        continue;
      }
      if (std::ranges::all_of(node.inputs, [&](const Name& x) { return constants_.contains(x); })) {
        constants_.insert(node.outputs.begin(), node.outputs.end());
      }
      graph.nodes.push_back(std::move(node));
    }
    return crossing;
  }

  std::set<Name> add_control_flow(GraphProto& graph, NodeProto node) {
    const bool is_loop = node.op_type == "Loop";
    std::set<Name> crossing;
    for (GraphProto* inner : subgraphs_of(node)) {
      crossing.merge(separate(*inner));
      const Name condition = is_loop ? inner->inputs.at(1).name : node.inputs.front();
      for (ValueInfo& output : inner->outputs) {
        // A constant that is a result is overwritten for later runs.
        const bool is_constant = constants_.contains(output.name);
        if (is_loop && !is_constant) continue;
        output.name = copy(*inner, output.name, new_name_(), is_constant ? condition : "");
      }
      for (const NodeProto& each : inner->nodes)
        crossing.insert(each.inputs.begin(), each.inputs.end());
      keep_alive(*inner, [](const Name& /*x*/) { return true; });
      for (const ValueInfo& input : inner->inputs) add(*inner, "Shape", {input.name});
    }
    const Name entry = is_loop && !constants_.contains(node.inputs.at(1)) ? node.inputs[1] : "";
    for (Name& x : node.inputs) {
      // A Loop keeps its state in the buffers of its operands, and spoils a constant for later
      // runs.
      const bool is_constant = constants_.contains(x);
      if (is_loop && !x.empty() && !(is_constant && entry.empty())) {
        x = copy(graph, x, new_name_(), is_constant ? entry : "");
      }
      crossing.insert(x);
    }
    const Names results = node.outputs;
    std::ranges::generate(node.outputs, new_name_);
    const Names made = graph.nodes.emplace_back(std::move(node)).outputs;
    for (size_t i = 0; i < made.size(); ++i) {
      crossing.insert({made[i], copy(graph, made[i], results[i])});
    }
    return crossing;
  }

  void keep_alive(GraphProto& graph, const std::function<bool(const Name&)>& is_wanted) {
    Names made;
    for (const NodeProto& node : graph.nodes) {
      made.insert(made.end(), node.outputs.begin(), node.outputs.end());
    }
    for (const Name& x : made) {
      if (is_wanted(x) && !constants_.contains(x)) add(graph, "Shape", {x});
    }
  }

  /// OpenCV merges equal nodes, so each copy is a Slice with an end of its own. Where that depends
  /// on a `condition`, the copy is no constant.
  Name copy(GraphProto& graph, const Name& x, const Name& result, const Name& condition = "") {
    if (zero_.empty()) zero_ = vector_of(0);
    Name end = vector_of(++copies_);
    if (!condition.empty()) {
      end =
          add(graph, "Add", {add(graph, "Cast", {condition}, {{"to", code_of(DType::kI64)}}), end});
    }
    const Name row = add(graph, "Slice", {add(graph, "Unsqueeze", {x, zero_}), zero_, end, zero_});
    add(graph, "Squeeze", {row, zero_});
    return graph.nodes.back().outputs.front() = result;
  }

  Name add(GraphProto& graph, const std::string& op_type, const Names& inputs,
           const Attributes& attributes = {}) {
    graph.nodes.push_back({op_type, "", new_name_(), inputs, {new_name_()}, attributes});
    return graph.nodes.back().outputs.front();
  }

  Name vector_of(int64_t number) {
    return main_.initializers.emplace_back(new_name_(), Tensor::of_ints(DType::kI64, {1}, {number}))
        .first;
  }

  GraphProto& main_;
  std::function<Name()> new_name_;
  /// What OpenCV computes as it loads has no buffer.
  std::set<Name> constants_;
  Name zero_;
  int64_t copies_ = 0;
};

}  // namespace

void keep_buffers_apart(GraphProto& main, const std::function<Name()>& new_name) {
  BufferKeeper(main, new_name).run();
}

}  // namespace tensorferry::onnx::opencv

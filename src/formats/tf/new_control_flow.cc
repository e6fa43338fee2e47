#include "formats/tf/new_control_flow.h"

#include <algorithm>

#include "ir/axes.h"

namespace tensorferry::tf {
namespace {

using Ports = std::vector<NewFunction::Port>;

std::string type_list_of(const Ports& ports) {
  std::vector<DataType> types;
  for (const auto& port : ports) types.push_back(port.dtype);
  return types_attr(types);
}

/// Outside XLA, TensorFlow then runs it as Switch and Merge, as it does its own.
NewAttrs shared_attributes(const std::vector<PartialShape>& shapes) {
  return {{"output_shapes", shapes_attr(shapes)}, {"_lower_using_switch_merge", flag_attr(true)}};
}

void add_counters(NewFunction& test, NewFunction& turn) {
  const std::string turns = "tensorferry_turns";
  const NewFunction::Port limit{"tensorferry_limit", DataType::kInt32};
  for (NewFunction* function : {&test, &turn}) {
    function->arguments = chain({{turns, DataType::kInt32}, limit}, function->arguments);
  }
  turn.nodes.push_back(constant_node(turns + "/step", {}, {1}, ""));
  turn.nodes.push_back({turns + "/next",
                        "AddV2",
                        {turns, output_edge(turns + "/step", 0, true)},
                        {{"T", type_attr(DataType::kInt32)}}});
  turn.results = chain({{turns + "/next:z:0", DataType::kInt32}, limit}, turn.results);
}

}  // namespace

std::string FunctionNamer::next() {
  for (;;) {
    std::string name = "tensorferry_function_" + std::to_string(count_++);
    if (library_.find(name) == nullptr) return name;
  }
}

std::string argument_name(size_t position) {
  return "tensorferry_argument_" + std::to_string(position);
}

NewNode choice_node(NewNode node, DataType selector, const std::vector<NewFunction>& branches,
                    const std::vector<PartialShape>& shapes) {
  node.attrs = shared_attributes(shapes);
  node.attrs["Tin"] = type_list_of(branches.at(0).arguments);
  node.attrs["Tout"] = type_list_of(branches.at(0).results);
  if (selector == DataType::kBool) {
    node.op = "If";
    node.attrs["Tcond"] = type_attr(selector);
    node.attrs["else_branch"] = function_attr(branches.at(0).name);
    node.attrs["then_branch"] = function_attr(branches.at(1).name);
    return node;
  }
  std::vector<std::string> names;
  for (const NewFunction& branch : branches) names.push_back(branch.name);
  node.op = "Case";
  node.attrs["branches"] = functions_attr(names);
  return node;
}

std::vector<NewNode> loop_nodes(NewNode node, NewFunction& test, NewFunction& turn,
                                std::vector<PartialShape> shapes, bool in_function) {
  add_counters(test, turn);
  std::vector<NewNode> nodes{constant_node(node.name + "/turns", {}, {0}, node.like),
                             constant_node(node.name + "/limit", {}, {-1}, node.like)};
  std::vector<std::string> counters;
  for (NewNode& counter : nodes) {
    std::ranges::copy_if(node.inputs, std::back_inserter(counter.inputs),
                         [](const std::string& edge) { return edge.starts_with('^'); });
    counters.push_back(output_edge(counter.name, 0, in_function));
  }
  shapes.insert(shapes.begin(), kLoopCounters, Ints());
  node.op = "While";
  node.inputs = chain(counters, node.inputs);
  node.attrs = shared_attributes(shapes);
  node.attrs["T"] = type_list_of(turn.arguments);
  node.attrs["cond"] = function_attr(test.name);
  node.attrs["body"] = function_attr(turn.name);
  nodes.push_back(std::move(node));
  return nodes;
}

}  // namespace tensorferry::tf

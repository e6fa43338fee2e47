#include "formats/tf/declared_order.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "formats/tf/signature.h"
#include "support/text.h"

namespace tensorferry::tf {
namespace {

bool is_call(const NodeDef& node) {
  return node.op == "StatefulPartitionedCall" || node.op == "PartitionedCall";
}

const FunctionDef* wrapper_called_by(const GraphDef& graph, const NodeDef& call) {
  const AttrValue* callee = call.find("f");
  if (!is_call(call) || callee == nullptr || callee->strings.size() != 1) return nullptr;
  const std::string& name = callee->strings[0];
  return name.starts_with("__inference_signature_wrapper") ? graph.library.find(name) : nullptr;
}

/// The outer graph's nodes, in the order in which they reach the function inside the wrapper.
std::vector<std::string_view> nodes_passed_on(const NodeDef& call, const FunctionDef& wrapper) {
  std::vector<std::string_view> nodes;
  if (std::ranges::count_if(wrapper.nodes, is_call) != 1) return nodes;
  for (const std::string& input : std::ranges::find_if(wrapper.nodes, is_call)->inputs) {
    const size_t argument = std::ranges::find(wrapper.arguments, input) - wrapper.arguments.begin();
    if (argument < std::min(wrapper.arguments.size(), call.inputs.size())) {
      nodes.push_back(node_of(call.inputs[argument]));
    }
  }
  return nodes;
}

/// The tensors in the order of `names`, if every one of them is named there.
template <typename NameOf>
std::optional<std::vector<SignatureTensor>> arranged(std::vector<SignatureTensor> tensors,
                                                     const std::vector<std::string_view>& names,
                                                     NameOf name_of) {
  const auto place = [&](const SignatureTensor& tensor) {
    return std::find(names.begin(), names.end(), name_of(tensor));
  };
  for (const SignatureTensor& tensor : tensors) {
    if (place(tensor) == names.end()) return std::nullopt;
  }
  std::ranges::sort(tensors, {},
                    [&](const SignatureTensor& x) { return std::pair(place(x), x.key); });
  return tensors;
}

// Python writes NaN and Infinity into this JSON, which JSON parsers refuse, so we look for just
// the one list. Nested models come among the layers, which puts the outermost list last.
std::vector<std::string_view> output_layers(std::string_view description) {
  constexpr std::string_view kOpening = R"("output_layers": [[)";
  const size_t start = description.rfind(kOpening);
  if (start == std::string_view::npos) return {};
  description.remove_prefix(start + kOpening.size());
  const auto parts = split(description.substr(0, description.find("]]")), '"');
  std::vector<std::string_view> names;
  for (size_t quoted = 1; quoted < parts.size(); quoted += 2) names.push_back(parts[quoted]);
  return names;
}

}  // namespace

void restore_input_order(const GraphDef& graph, Signature& signature) {
  if (signature.inputs.size() < 2 || signature.outputs.empty()) return;
  const auto call =
      std::ranges::find(graph.nodes, node_of(signature.outputs[0].tensor),
                        [](const NodeDef& node) { return std::string_view(node.name); });
  const FunctionDef* wrapper =
      call == graph.nodes.end() ? nullptr : wrapper_called_by(graph, *call);
  if (wrapper == nullptr) return;
  auto inputs = arranged(signature.inputs, nodes_passed_on(*call, *wrapper),
                         [](const SignatureTensor& input) { return node_of(input.tensor); });
  // Alphabetical order is how TensorFlow flattens a dictionary, and not the author's choice.
  if (inputs && !std::ranges::is_sorted(*inputs, {}, &SignatureTensor::key)) {
    signature.inputs = *std::move(inputs);
  }
}

void restore_output_order(std::string_view keras_description, Signature& signature) {
  auto outputs =
      arranged(signature.outputs, output_layers(keras_description),
               [](const SignatureTensor& output) { return std::string_view(output.key); });
  if (outputs) signature.outputs = *std::move(outputs);
}

}  // namespace tensorferry::tf

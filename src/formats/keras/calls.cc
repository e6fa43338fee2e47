#include "formats/keras/calls.h"

#include <algorithm>
#include <functional>
#include <set>
#include <utility>

#include "formats/common/damage.h"

namespace tensorferry::keras {
namespace {

/// Keras 2 puts this in place of a layer's name.
constexpr std::string_view kConstantSource = "_CONSTANT_VALUE";

Nest tensor_nest(TensorRef tensor) { return {.kind = Nest::kTensor, .tensor = tensor}; }

void for_each_tensor(Nest& nest, const std::function<void(TensorRef&)>& visit) {
  if (nest.kind == Nest::kTensor) visit(nest.tensor);
  for (Nest& item : nest.items) for_each_tensor(item, visit);
}

void for_each_argument(Layer& model, const std::function<void(TensorRef&)>& visit) {
  for (Layer& layer : model.layers) {
    for (Call& call : layer.calls) {
      for (Nest& argument : call.args) for_each_tensor(argument, visit);
      for (auto& [name, argument] : call.kwargs) for_each_tensor(argument, visit);
    }
  }
}

/// Keras 1 and 2 pass a list of one tensor on as that tensor.
Nest without_lone_list(Nest nest) {
  if (nest.kind != Nest::kList || nest.items.size() != 1) return nest;
  return without_lone_list(std::move(nest.items.front()));
}

/// Reads what a config says of tensors. Their `call` is still the file's node index.
class NodeReader {
 public:
  explicit NodeReader(const std::vector<Layer>& layers) {
    for (size_t index = 0; index < layers.size(); ++index) indices_[layers[index].name] = index;
  }

  /// Here a tensor is [layer, node, result], and in a call of Keras 2 the kwargs may follow.
  [[nodiscard]] Nest nest_of_lists(const Json& value) const {
    return nest_of(value, [](const Json& item) { return is_history(item) ? &item : nullptr; });
  }

  [[nodiscard]] Call call_of(const Json& node, const Layer& layer) const {
    return json_member(node, {"args"}).is_array() && node.contains("kwargs")
               ? keras3_call(node)
               : keras2_call(node, layer);
  }

 private:
  /// Gives the [layer, node, result] that a value stands for, or null if it is no tensor.
  using HistoryOf = std::function<const Json*(const Json&)>;

  static bool is_history(const Json& value) {
    return value.is_array() && (value.size() == 3 || value.size() == 4) && value[0].is_string() &&
           value[1].is_number_integer();
  }

  [[nodiscard]] Call keras3_call(const Json& node) const {
    const auto history_of = [](const Json& value) {
      const Json& history = json_member(value, {"config", "keras_history"});
      return is_history(history) ? &history : nullptr;
    };
    Call call;
    for (const Json& value : node.at("args")) call.args.push_back(nest_of(value, history_of));
    for (const auto& [name, value] : node.at("kwargs").items()) {
      call.kwargs.emplace(name, nest_of(value, history_of));
    }
    return call;
  }

  [[nodiscard]] Call keras2_call(const Json& node, const Layer& layer) const {
    static const std::set<std::string> kKeepLists{
        "ClassMethod", "InstanceMethod", "InstanceProperty", "SlicingOpLambda", "TFOpLambda"};
    Nest first = nest_of_lists(node);
    if (!kKeepLists.contains(layer.class_name)) first = without_lone_list(std::move(first));
    Call call{.args = {std::move(first)}};
    // Each part of the first argument repeats the others.
    const Json* part = &node;
    while (!is_history(*part) && part->is_structured() && !part->empty()) part = &part->back();
    if (!is_history(*part) || part->size() < 4) return call;
    const auto history_of = [&](const Json& value) {
      return is_history(value) && indices_.contains(value[0].get<std::string>()) ? &value : nullptr;
    };
    for (const auto& [name, value] : part->back().items()) {
      call.kwargs.emplace(name, nest_of(value, history_of));
    }
    return call;
  }

  static bool holds_history(const Json& value, const HistoryOf& history_of) {
    return history_of(value) != nullptr ||
           (value.is_structured() && std::ranges::any_of(value, [&](const Json& item) {
              return holds_history(item, history_of);
            }));
  }

  [[nodiscard]] Nest nest_of(const Json& value, const HistoryOf& history_of) const {
    if (const Json* history = history_of(value)) return leaf_of(*history);
    if (!holds_history(value, history_of)) return {.constant = value};
    Nest nest{.kind = value.is_array() ? Nest::kList : Nest::kDict};
    for (const auto& [key, item] : value.items()) {
      nest.items.push_back(nest_of(item, history_of));
      if (value.is_object()) nest.keys.push_back(key);
    }
    return nest;
  }

  [[nodiscard]] Nest leaf_of(const Json& history) const {
    const std::string name = history[0];
    if (name == kConstantSource) return {.constant = history[2]};
    const auto found = indices_.find(name);
    if (found == indices_.end())
      damaged("it takes a tensor from '{}', but has no such layer", name);
    const int64_t node = integer_in(history[1]);
    const int64_t result = integer_in(history[2]);
    if (std::min(node, result) < 0 || std::max(node, result) > INT32_MAX) {
      damaged("it takes a tensor from '{}' that cannot exist", name);
    }
    return tensor_nest({found->second, static_cast<int>(node), static_cast<int>(result)});
  }

  std::map<std::string, int> indices_;
};

/// A model within a model may count its own definition as node 0. Whether it does depends on the
/// version, on its class and on how it was built. But a file lists only calls whose results are
/// used, so the highest index tells.
void number_calls(Layer& model, Version version) {
  std::vector<int> skipped(model.layers.size());
  const auto find_skipped = [&](const TensorRef& tensor) {
    if (tensor.call == model.layers[tensor.layer].calls.size()) skipped[tensor.layer] = 1;
  };
  const auto renumber = [&](TensorRef& tensor) {
    const Layer& layer = model.layers[tensor.layer];
    tensor.call = layer.class_name == "InputLayer" ? 0 : tensor.call - skipped[tensor.layer];
    if (tensor.call < 0 || tensor.call >= layer.calls.size()) {
      damaged("it takes a tensor from a call of '{}' that it does not list", layer.name);
    }
  };
  for_each_argument(model, find_skipped);
  if (version.major < 3) for_each_tensor(model.outputs, find_skipped);
  for_each_argument(model, renumber);
  if (version.major >= 3) {
    // Keras 3 counts that node in the outputs, though not in arguments.
    std::ranges::transform(model.layers, skipped.begin(),
                           [](const Layer& layer) { return layer.class_name == "Functional"; });
    for_each_tensor(model.outputs, find_skipped);
  }
  for_each_tensor(model.inputs, renumber);
  for_each_tensor(model.outputs, renumber);
}

}  // namespace

void connect_functional(Layer& model, const Json& inbound_nodes, Version version) {
  const NodeReader reader(model.layers);
  for (size_t index = 0; index < model.layers.size(); ++index) {
    Layer& layer = model.layers[index];
    for (const Json& node : inbound_nodes[index])
      layer.calls.push_back(reader.call_of(node, layer));
    if (layer.class_name == "InputLayer") layer.calls.assign(1, {});
  }
  for (const auto& [key, ends] :
       {std::pair("input_layers", &model.inputs), std::pair("output_layers", &model.outputs)}) {
    *ends = reader.nest_of_lists(model.config.at(key));
    if (version.major < 3) *ends = without_lone_list(std::move(*ends));
    model.config.erase(key);
  }
  number_calls(model, version);
}

void connect_sequential(Layer& model) {
  model.layers.front().calls.emplace_back();
  model.outputs = model.inputs = tensor_nest({});
  for (int index = 1; index < model.layers.size(); ++index) {
    model.layers[index].calls.push_back({.args = {model.outputs}});
    model.outputs = tensor_nest({.layer = index});
  }
}

}  // namespace tensorferry::keras

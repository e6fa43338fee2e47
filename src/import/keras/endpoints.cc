#include "import/keras/endpoints.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "import/keras/arguments.h"
#include "import/keras/config.h"
#include "import/keras/dtype_policy.h"
#include "import/keras/walk.h"

namespace tensorferry::keras {
namespace {

/// A name that occurs again gets "_1", "_2" and so on.
std::vector<std::string> made_distinct(std::vector<std::string> names) {
  std::unordered_set<std::string> taken(names.begin(), names.end());
  std::unordered_map<std::string, int> repeats;
  for (std::string& name : names) {
    const auto [repeat, is_first] = repeats.try_emplace(name, 0);
    if (is_first) continue;
    do {
      name = fmt::format("{}_{}", repeat->first, ++repeat->second);
    } while (!taken.insert(name).second);
  }
  return names;
}

std::vector<std::string> endpoint_names(const Layer& model, const Nest& endpoints) {
  const auto is_one_tensor = [](const Nest& item) { return tensors_in(item).size() == 1; };
  if (endpoints.kind == Nest::kDict && std::ranges::all_of(endpoints.items, is_one_tensor)) {
    return made_distinct(endpoints.keys);
  }
  std::vector<std::string> names;
  for (const TensorRef& tensor : tensors_in(endpoints)) {
    names.push_back(model.layers[tensor.layer].name);
  }
  return made_distinct(names);
}

DeclaredShape declared_shape(const Json& sizes) {
  if (!sizes.is_array()) return std::nullopt;
  Ints shape;
  for (const Json& size : sizes) shape.push_back(size.is_null() ? -1 : as_integer(size, "shape"));
  return shape;
}

PlannedInput planned_input(const Layer& layer, std::string name, std::string path) {
  const Config config(layer.config);
  ElementType type = policy_of(layer).compute;
  for (const char* kind : {"sparse", "ragged"}) {
    if (config.flag(kind, false)) type = ElementType(fmt::format("{} {}", kind, type.name));
  }
  return {std::move(name), std::move(path), type,
          to_size_specs(declared_shape(config.setting("batch_shape")))};
}

}  // namespace

Plan endpoints_of(const Layer& model) {
  Plan plan;
  const std::vector<TensorRef> inputs = tensors_in(model.inputs);
  const std::vector<std::string> input_names = endpoint_names(model, model.inputs);
  for (size_t i = 0; i < inputs.size(); ++i) {
    plan.inputs.push_back(
        planned_input(model.layers[inputs[i].layer], input_names[i], path_of(model, inputs[i])));
  }
  const std::vector<TensorRef> outputs = tensors_in(model.outputs);
  const std::vector<std::string> output_names = endpoint_names(model, model.outputs);
  for (size_t i = 0; i < outputs.size(); ++i) {
    plan.outputs.push_back({output_names[i], path_of(model, outputs[i])});
  }
  return plan;
}

}  // namespace tensorferry::keras

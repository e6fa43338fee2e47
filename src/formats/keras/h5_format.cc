#include "formats/keras/h5_format.h"

#include <algorithm>
#include <iterator>
#include <set>
#include <utility>

#include "formats/keras/config.h"
#include "formats/keras/old_weights.h"
#include "formats/keras/weights.h"
#include "support/text.h"

namespace tensorferry::keras {
namespace {

const hdf5::Object& object_at(const hdf5::Objects& file, const std::string& path) {
  const auto found = file.find(path);
  if (found == file.end()) damaged("it lists '{}', which it does not hold", path);
  return found->second;
}

std::vector<std::string> strings_in(const hdf5::Array& attribute, const std::string& name) {
  const Tensor value = attribute();
  if (value.size() == 0) return {};  // NumPy makes floats of an empty list.
  if (value.dtype() != DType::kString) damaged("its attribute '{}' is no text", name);
  return value.strings();
}

/// A list of more than 64 kB is split into "name0", "name1" and so on.
std::vector<std::string> list_attribute(const hdf5::Object& group, const std::string& name) {
  if (group.attributes.contains(name)) return strings_in(group.attributes.at(name), name);
  std::vector<std::string> list;
  for (int number = 0;; ++number) {
    const auto part = group.attributes.find(name + std::to_string(number));
    if (part == group.attributes.end()) return list;
    std::ranges::move(strings_in(part->second, name), std::back_inserter(list));
  }
}

std::vector<std::string> listed_names(const hdf5::Object& group, const std::string& attribute) {
  std::vector<std::string> names = list_attribute(group, attribute);
  if (std::set<std::string_view>(names.begin(), names.end()).size() < names.size()) {
    damaged("its attribute '{}' has a name twice", attribute);
  }
  return names;
}

struct LayerGroup {
  std::string name;
  std::vector<NamedWeight> weights;
};

/// Only those with weights.
std::vector<LayerGroup> read_layer_groups(const hdf5::Objects& file, const std::string& path) {
  std::vector<LayerGroup> groups;
  for (const std::string& layer : listed_names(object_at(file, path), "layer_names")) {
    const std::string own = fmt::format("{}/{}", path, layer);
    LayerGroup group{layer};
    for (const std::string& name : listed_names(object_at(file, own), "weight_names")) {
      const hdf5::Object& dataset = object_at(file, fmt::format("{}/{}", own, name));
      if (!dataset.data) damaged("the weight '{}' of '{}' is a group", name, layer);
      group.weights.push_back({name, dataset.data()});
    }
    if (!group.weights.empty()) groups.push_back(std::move(group));
  }
  return groups;
}

/// The layer of each group. Weights that were saved apart may be those of another instance of the
/// model, with other names. Then only their order tells, which is all that Keras goes by.
std::vector<Layer*> owners_of(const std::vector<LayerGroup>& groups, Layer& model,
                              Version version) {
  std::map<std::string, Layer*> by_name;
  for (Layer& layer : model.layers) by_name.emplace(layer.name, &layer);
  std::vector<Layer*> owners;
  for (const LayerGroup& group : groups) {
    if (auto entry = by_name.extract(group.name)) owners.push_back(entry.mapped());
  }
  if (owners.size() == groups.size()) return owners;
  owners.clear();
  for (Layer& layer : model.layers) {
    if (expects_weights(layer, version)) owners.push_back(&layer);
  }
  if (owners.size() != groups.size()) {
    damaged("it has weights for {} layers, and its model has {} that take any", groups.size(),
            owners.size());
  }
  return owners;
}

}  // namespace

std::optional<std::string> text_attribute(const hdf5::Objects& file, const std::string& path,
                                          const std::string& name) {
  const std::vector<std::string> parts = list_attribute(object_at(file, path), name);
  return parts.empty() ? std::nullopt : std::optional(join(parts, ""));
}

std::optional<std::string> find_layer_groups(const hdf5::Objects& file) {
  for (const char* path : {"/model_weights", ""}) {
    const auto group = file.find(path);
    if (group == file.end()) continue;
    const auto& attributes = group->second.attributes;
    if (attributes.contains("layer_names") || attributes.contains("layer_names0")) return path;
  }
  return std::nullopt;
}

void attach_layer_groups(Layer& model, const hdf5::Objects& file, const std::string& path,
                         bool has_own_config) {
  if (!model.is_model()) return;
  // Keras 1 told its version only beside a config, and its backend never.
  const auto either = [&](const char* name) {
    const std::optional<std::string> own = text_attribute(file, path, name);
    return own ? own : text_attribute(file, "", name);
  };
  const Version version = parse_version(either("keras_version").value_or("1"));
  const std::vector<LayerGroup> groups = read_layer_groups(file, path);
  // Only TensorFlow ends the name of a variable with ":0".
  const bool is_theano = version.major == 1
                             ? !groups.empty() && !groups[0].weights[0].name.ends_with(":0")
                             : either("backend") == "theano";
  const std::vector<Layer*> owners = owners_of(groups, model, version);
  for (size_t index = 0; index < groups.size(); ++index) {
    attach_by_order(*owners[index], groups[index].weights, version, has_own_config);
  }
  if (version.major == 1) for_each_layer(model, upgrade_weights);
  if (is_theano) for_each_layer(model, adapt_theano_weights);
}

}  // namespace tensorferry::keras

#include <algorithm>
#include <array>
#include <ranges>
#include <set>
#include <tuple>
#include <utility>

#include "formats/keras/weights.h"

namespace tensorferry::keras {
namespace {

/// The attributes of a layer that hold weights, in the order in which it makes them. Some versions
/// put an underscore in front.
constexpr std::array<std::string_view, 7> kParts{
    "vars", "cell", "query_dense", "key_dense", "gate_dense", "value_dense", "output_dense"};

/// The attributes that hold a layer's list of layers. The second is that of Keras 2.12 and 2.13.
constexpr std::array kLists{"layers", "_layer_checkpoint_dependencies", "cells"};

/// As Keras names a class in a path: "Conv2DTranspose" is "conv2d_transpose", and "ReLU" "re_lu".
std::string path_name(const std::string& class_name) {
  const auto is_upper = [&](size_t at) { return class_name[at] >= 'A' && class_name[at] <= 'Z'; };
  const auto is_lower = [&](size_t at) { return class_name[at] >= 'a' && class_name[at] <= 'z'; };
  std::string name;
  for (size_t at = 0; at < class_name.size(); ++at) {
    if (at > 0 && is_upper(at) && (is_lower(at - 1) || is_lower(at + 1))) name += '_';
    name += static_cast<char>(class_name[at] + (is_upper(at) ? 'a' - 'A' : 0));
  }
  return name;
}

/// The attributes that hold what a wrapper wraps. Other layers have a list.
std::vector<std::string> wrapped_attributes(const Layer& layer) {
  if (layer.class_name == "Bidirectional") return {"forward_layer", "backward_layer"};
  if (layer.class_name == "RNN") return {"cell"};
  if (layer.class_name == "TimeDistributed" || layer.class_name == "SpectralNormalization") {
    return {"layer"};
  }
  return {};
}

class PathWalk {
 public:
  PathWalk(const hdf5::Objects& objects, const FindMember& find_member, Version version)
      : find_member_(find_member), version_(version) {
    // On Windows, Keras 2 joined paths with backslashes.
    for (const auto& [stored_path, object] : objects) {
      std::string path = stored_path;
      std::ranges::replace(path, '\\', '/');
      objects_.emplace(std::move(path), &object);
    }
  }

  /// False for a copy of a shared layer, since only the first has a place in the file.
  bool visit(Layer& layer, const std::string& path) {
    if (!visited_.insert(layer.identity).second) return false;
    if (layer.is_custom) return true;
    const std::vector<std::string> attributes = wrapped_attributes(layer);
    if (layer.layers.empty()) {
      layer.weights = weights_under(path, "");
      layer.vocabulary = find_member_("assets" + path + "/vocabulary.txt");
    } else if (attributes.empty()) {
      visit_list(layer, path);
    } else {
      layer.weights = weights_under(path, "vars/");
      for (size_t index = 0; index < attributes.size(); ++index) {
        visit(layer.layers[index], path + "/" + attributes[index]);
      }
    }
    return true;
  }

 private:
  using ByPath = std::map<std::string, const hdf5::Object*>;

  /// The objects whose paths begin with `folder`, which ends in a slash.
  [[nodiscard]] std::ranges::subrange<ByPath::const_iterator> under(
      const std::string& folder) const {
    std::string after = folder;
    ++after.back();
    return {objects_.lower_bound(folder), objects_.lower_bound(after)};
  }

  [[nodiscard]] bool has_group(const std::string& path) const { return !under(path + "/").empty(); }

  /// A list names its layers by their classes: "dense", "dense_1" and so on.
  void visit_list(Layer& owner, const std::string& path) {
    const auto attribute = std::ranges::find_if(
        kLists, [&](const char* name) { return has_group(path + "/" + name); });
    const std::string list = path + "/" + (attribute == kLists.end() ? kLists[0] : *attribute);
    std::map<std::string, int> counts;
    const auto next_path = [&](const Layer& layer) {
      const std::string name = path_name(layer.class_name);
      const int count = counts[name]++;
      return count == 0 ? list + "/" + name : fmt::format("{}/{}_{}", list, name, count);
    };
    std::set<std::string> taken;
    const bool is_keras2 = version_.major < 3;
    for (Layer& layer : owner.layers) {
      const bool is_operation = layer.module.find(".ops") != std::string::npos;
      if (is_operation || (is_keras2 && visited_.contains(layer.identity))) continue;
      std::string own = next_path(layer);
      // Some releases of Keras 2 list each layer with weights twice, and count both.
      if (is_keras2 && !has_group(own)) own = next_path(layer);
      if (visit(layer, own)) taken.insert(std::move(own));
    }
    // Where names are counted, one that is left over may mean that others are mistaken.
    for (const auto& [member, object] : under(list + "/")) {
      const std::string group = member.substr(0, member.find('/', list.size() + 1));
      if (object->data && !taken.contains(group)) damaged("no layer takes the weights '{}'", group);
    }
  }

  /// Those whose paths go on with `start`.
  [[nodiscard]] std::vector<Tensor> weights_under(const std::string& path,
                                                  const std::string& start) const {
    // By part, then numbers in order, then names.
    std::map<std::tuple<int64_t, size_t, std::string_view>, const hdf5::Object*> sorted;
    for (const auto& [member, object] : under(fmt::format("{}/{}", path, start))) {
      std::string_view rest = std::string_view(member).substr(path.size() + 1);
      if (rest.starts_with('_')) rest.remove_prefix(1);
      const std::string_view part = rest.substr(0, rest.find('/'));
      // TextVectorization saves those of its lookup layer as its own too.
      if (!object->data || part == "lookup_layer") continue;
      sorted[{std::ranges::find(kParts, part) - kParts.begin(), rest.size(), rest}] = object;
    }
    std::vector<Tensor> weights;
    for (const auto& [key, dataset] : sorted) weights.push_back(dataset->data());
    return weights;
  }

  ByPath objects_;
  const FindMember& find_member_;
  Version version_;
  std::set<int> visited_;
};

}  // namespace

void attach_by_path(Layer& model, const hdf5::Objects& weights, const FindMember& find_member,
                    Version version) {
  if (model.is_model()) PathWalk(weights, find_member, version).visit(model, "");
}

}  // namespace tensorferry::keras

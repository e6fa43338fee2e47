#include "formats/keras/config.h"

#include <utility>

#include "formats/common/unpacking.h"
#include "formats/keras/calls.h"
#include "formats/keras/keras1.h"
#include "formats/keras/python_json.h"
#include "support/text.h"

namespace tensorferry::keras {
namespace {

/// Removes a member, and gives it, or null.
Json take_member(Json& object, const char* key) {
  Json value = std::move(object[key]);
  object.erase(key);
  return value;
}

bool names_custom_class(const Json& entry) {
  // A class that was registered is spelled "package>Class".
  if (text_member(entry, "class_name").find('>') != std::string::npos) return true;
  if (!entry.contains("module")) return false;
  const std::string module = text_member(entry, "module");
  const std::string package = module.substr(0, module.find('.'));
  return package != "keras" && package != "tf_keras";
}

/// The InputLayer that Keras puts ahead of a Sequential model's first layer. `shape` is the one
/// that the model was built for.
Layer implied_input(const Layer& model, Json shape, Version version) {
  Layer input{.class_name = "InputLayer", .name = "input_layer", .config = Json::object()};
  if (!model.layers.empty()) {
    const Layer* first = &model.layers.front();
    if (version.major < 3) input.name = first->name + "_input";
    while (first->is_model() && !first->layers.empty()) first = &first->layers.front();
    for (const char* key : {"batch_input_shape", "batch_shape"}) {
      const Json& declared = json_member(first->config, {key});
      if (declared.is_null()) continue;
      shape = declared;
      const std::string dtype = text_member(first->config, "dtype");
      if (!dtype.empty() && !dtype.starts_with("mixed_")) input.config["dtype"] = dtype;
    }
  }
  input.config["name"] = input.name;
  if (!shape.is_null()) input.config["batch_shape"] = std::move(shape);
  return input;
}

class ConfigReader {
 public:
  explicit ConfigReader(Version version) : version_(version) {}

  Layer read(Json entry) {
    Layer layer{.class_name = entry.at("class_name"),
                .module = text_member(entry, "module"),
                .is_custom = names_custom_class(entry),
                .config = take_member(entry, "config")};
    // Until Keras 2.2.3, that of a Sequential model was just the list.
    if (layer.config.is_array()) layer.config = Json::object({{"layers", std::move(layer.config)}});
    if (layer.config.is_null()) layer.config = Json::object();
    if (!layer.config.is_object()) damaged("the config of a {} is no object", layer.class_name);
    layer.name = text_member(entry.contains("name") ? entry : layer.config, "name");
    layer.identity = identity_of(layer, json_member(entry, {"shared_object_id"}));
    if (layer.is_custom) return layer;
    if (version_.major < 3) upgrade_config(layer, version_);
    read_inner_layers(layer, entry);
    return layer;
  }

 private:
  /// Keras marks the copies of a shared layer with one `id`, but misses the first if that is in an
  /// inner model. Bidirectional makes layers of its own, whoever has the one that it was given.
  int identity_of(const Layer& layer, const Json& id) {
    ++layers_;
    if (is_in_bidirectional_) return layers_;
    std::vector<int>& namesakes = unmarked_[{layer.class_name, layer.name}];
    if (id.is_null()) return namesakes.emplace_back(layers_);
    const auto [marked, is_new] = marked_.try_emplace(id.dump(), layers_);
    if (is_new && namesakes.size() > 1) {
      throw Unsupported(fmt::format("shares a layer named '{}', but has several", layer.name),
                        "give them distinct names");
    }
    if (is_new && !namesakes.empty()) marked->second = namesakes.front();
    return marked->second;
  }

  void read_inner_layers(Layer& layer, const Json& entry) {
    // A subclassed model may go by this name too, but lists nothing.
    if (layer.class_name == "Model" && layer.config.contains("layers")) {
      layer.class_name = "Functional";
    }
    const std::string& kind = layer.class_name;
    if (kind == "InputLayer" && layer.config.contains("batch_input_shape")) {
      layer.config["batch_shape"] = take_member(layer.config, "batch_input_shape");
    }
    if (kind == "Functional") read_functional(layer);
    if (kind == "Sequential") read_sequential(layer, entry);
    if (kind == "Bidirectional") read_bidirectional(layer);
    if (kind == "TimeDistributed" || kind == "SpectralNormalization") read_one(layer, "layer");
    if (kind == "RNN") read_one(layer, "cell");
    if (kind == "StackedRNNCells") read_list(layer, "cells");
    if (kind == "Pipeline") read_list(layer, "layers");
  }

  void read_one(Layer& layer, const char* key) {
    layer.layers.push_back(read(take_member(layer.config, key)));
  }

  void read_list(Layer& layer, const char* key) {
    for (Json& entry : take_member(layer.config, key))
      layer.layers.push_back(read(std::move(entry)));
  }

  void read_functional(Layer& model) {
    Json inbound_nodes = Json::array();
    for (Json& entry : model.config.at("layers")) {
      inbound_nodes.push_back(take_member(entry, "inbound_nodes"));
    }
    read_list(model, "layers");
    connect_functional(model, inbound_nodes, version_);
  }

  void read_sequential(Layer& model, const Json& entry) {
    read_list(model, "layers");
    Json shape = take_member(model.config, "build_input_shape");
    if (shape.is_null()) shape = json_member(entry, {"build_config", "input_shape"});
    if (model.layers.empty() || model.layers.front().class_name != "InputLayer") {
      model.layers.insert(model.layers.begin(), implied_input(model, std::move(shape), version_));
      model.layers.front().identity = ++layers_;
    }
    connect_sequential(model);
  }

  void read_bidirectional(Layer& layer) {
    // Each would double the work.
    if (std::exchange(is_in_bidirectional_, true)) damaged("it nests Bidirectional layers");
    Json backward = take_member(layer.config, "backward_layer");
    if (backward.is_null()) {
      backward = layer.config.at("layer");
      Json& reversed = backward.at("config")["go_backwards"];
      reversed = reversed != true;
    }
    read_one(layer, "layer");
    layer.layers.push_back(read(std::move(backward)));
    is_in_bidirectional_ = false;
  }

  Version version_;
  int layers_ = 0;
  /// Identities, by the id of a shared layer and by the class and name of others.
  std::map<std::string, int> marked_;
  std::map<std::pair<std::string, std::string>, std::vector<int>> unmarked_;
  bool is_in_bidirectional_ = false;
};

}  // namespace

Version parse_version(std::string_view text) {
  if (text.starts_with("tfjs-layers")) return {2, 2};
  const std::vector<std::string_view> parts = split(text, '.');
  const auto major = parts.empty() ? std::nullopt : parse_integer(parts[0]);
  if (!major || *major < 1) damaged("'{}' is no version of Keras", text.substr(0, 32));
  if (*major > 3)
    throw Unsupported(fmt::format("was saved by Keras {}", *major), "versions 1 to 3 are read");
  const int64_t minor = parts.size() > 1 ? parse_integer(parts[1]).value_or(0) : 0;
  return {static_cast<int>(*major), static_cast<int>(minor)};
}

Layer read_config(Json model, Version version) {
  Layer root = reading_json([&] { return ConfigReader(version).read(std::move(model)); });
  if (version.major == 1) complete_data_formats(root);
  return root;
}

bool flag_of(const Layer& layer, const char* key, bool otherwise) {
  const Json& value = json_member(layer.config, {key});
  return value.is_boolean() ? value.get<bool>() : otherwise;
}

}  // namespace tensorferry::keras

#include "import/keras/registry.h"

#include <stdexcept>

namespace tensorferry::keras {

using Family = void(Registry& registry);
// One for each file in layers/.
Family register_activation_layers, register_attention_layers, register_convolution_layers,
    register_dense_layers, register_locally_connected_layers, register_merging_layers,
    register_normalization_layers, register_pooling_layers, register_recurrent_layers,
    register_regularization_layers, register_reshaping_layers, register_wrapper_layers;

namespace {

Registry registry_of(std::initializer_list<Family*> families) {
  Registry registry;
  for (Family* add_to : families) add_to(registry);
  return registry;
}

}  // namespace

const Registry& layers() {
  static const Registry kLayers = registry_of({
      register_activation_layers,
      register_attention_layers,
      register_convolution_layers,
      register_dense_layers,
      register_locally_connected_layers,
      register_merging_layers,
      register_normalization_layers,
      register_pooling_layers,
      register_recurrent_layers,
      register_regularization_layers,
      register_reshaping_layers,
      register_wrapper_layers,
  });
  return kLayers;
}

const Registry& operations() {
  static const Registry kOperations = registry_of({});
  return kOperations;
}

void Registry::add(std::string_view name, Translator translate, LayerTraits traits) {
  if (!entries_.try_emplace(std::string(name), LayerEntry{std::move(translate), traits}).second) {
    throw std::logic_error(std::string(name) + " is registered twice");
  }
}

void Registry::add(std::initializer_list<std::string_view> names, const Translator& translate,
                   LayerTraits traits) {
  for (const std::string_view name : names) add(name, translate, traits);
}

const LayerEntry* Registry::find(std::string_view name) const {
  const auto found = entries_.find(name);
  return found == entries_.end() ? nullptr : &found->second;
}

}  // namespace tensorferry::keras

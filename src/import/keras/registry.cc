#include "import/keras/registry.h"

#include <stdexcept>

namespace tensorferry::keras {

using Family = void(Registry& registry);
// One for each file in layers/.
Family register_activation_layers, register_attention_layers, register_convolution_layers,
    register_dense_layers, register_locally_connected_layers, register_merging_layers,
    register_normalization_layers, register_pooling_layers, register_recurrent_layers,
    register_regularization_layers, register_reshaping_layers, register_wrapper_layers;
// The same for preprocessing/, and for the layers of tf_ops/.
Family register_audio_layers, register_augmentation_layers, register_encoding_layers,
    register_image_layers, register_hashing_layers, register_lookup_layers, register_scaling_layers,
    register_tensorflow_layers;
// The same for ops/.
Family register_activation_operations, register_binary_operations, register_creating_operations,
    register_image_operations, register_indexing_operations, register_joining_operations,
    register_factor_operations, register_loss_operations, register_matrix_operations,
    register_ordering_operations, register_product_operations, register_rearranging_operations,
    register_reducing_operations, register_shape_operations, register_spectral_operations,
    register_unary_operations, register_warping_operations, register_window_operations;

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
      register_audio_layers,
      register_augmentation_layers,
      register_encoding_layers,
      register_image_layers,
      register_hashing_layers,
      register_lookup_layers,
      register_scaling_layers,
      register_tensorflow_layers,
  });
  return kLayers;
}

const Registry& operations() {
  static const Registry kOperations = registry_of({
      register_activation_operations,
      register_binary_operations,
      register_creating_operations,
      register_image_operations,
      register_indexing_operations,
      register_joining_operations,
      register_factor_operations,
      register_loss_operations,
      register_matrix_operations,
      register_ordering_operations,
      register_product_operations,
      register_rearranging_operations,
      register_reducing_operations,
      register_shape_operations,
      register_spectral_operations,
      register_unary_operations,
      register_warping_operations,
      register_window_operations,
  });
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

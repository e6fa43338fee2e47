#include "formats/common/damage.h"
#include "formats/keras/config.h"
#include "formats/keras/weights.h"

namespace tensorferry::keras {
namespace {

/// Only the outermost of the layers that are shared need be marked as such.
void copy_weights(const Layer& from, Layer& to) {
  if (from.class_name != to.class_name || from.layers.size() != to.layers.size()) {
    damaged("it takes '{}' and '{}' for one layer", from.name, to.name);
  }
  to.identity = from.identity;
  if (to.weights.empty()) to.weights = from.weights;
  if (!to.vocabulary) to.vocabulary = from.vocabulary;
  for (size_t index = 0; index < from.layers.size(); ++index) {
    copy_weights(from.layers[index], to.layers[index]);
  }
}

}  // namespace

void attach_to_copies(Layer& model) {
  std::map<int, const Layer*> firsts;
  for_each_layer(model, [&](Layer& layer) {
    const auto [first, is_new] = firsts.emplace(layer.identity, &layer);
    if (!is_new) copy_weights(*first->second, layer);
  });
}

}  // namespace tensorferry::keras

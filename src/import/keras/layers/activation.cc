#include "import/keras/activations.h"
#include "import/keras/layers/releases.h"
#include "import/keras/registry.h"
#include "ir/axes.h"

namespace tensorferry::keras {
namespace {

Value activation_layer(Builder& b, const LayerCall& layer) {
  return activate(b, layer.input(), layer);
}

Value relu_layer(Builder& b, const LayerCall& layer) {
  Rectifier settings{.negative_slope = layer.real("negative_slope", 0),
                     .threshold = layer.real("threshold", 0)};
  if (layer.has("max_value")) settings.max_value = layer.real("max_value");
  return rectify(b, layer.input(), settings);
}

Value leaky_relu_layer(Builder& b, const LayerCall& layer) {
  const double slope = layer.real("alpha", layer.real("negative_slope", 0.3));
  return rectify(b, layer.input(), {.negative_slope = slope});
}

Value elu_layer(Builder& b, const LayerCall& layer) {
  return elu(b, layer.input(), layer.real("alpha", 1));
}

Value thresholded_relu(Builder& b, const LayerCall& layer) {
  const Value x = layer.input();
  return x * b.cast(b.less(layer.real("theta"), x), x.dtype());
}

Value prelu(Builder& b, const LayerCall& layer) {
  const Value x = layer.input();
  Dims shape = part(x.shape(), 1, x.rank());
  for (const int64_t axis : layer.has("shared_axes") ? layer.integers("shared_axes") : Ints()) {
    shape[normalize_axis((Dim(axis) - 1).value(), std::ssize(shape))] = 1;
  }
  return b.make(Op::kLeakyRelu, {x, layer.next_weight(shape)}, LeakyReluAttrs{});
}

Value softmax_layer(Builder& b, const LayerCall& layer) {
  const Exclusion exclusion = layer.version() >= kSoftmaxZeroesMasked ? Exclusion::kZeroed
                              : layer.flag("robust_masking", false)   ? Exclusion::kReplaced
                                                                      : Exclusion::kLowered;
  const Argument& given = layer.argument("mask", 1);
  return masked_softmax(b, layer.input(), layer.has("axis") ? layer.integers("axis") : Ints{-1},
                        given.is_none() ? layer.mask() : given.tensor(), exclusion);
}

}  // namespace

void register_activation_layers(Registry& layers) {
  layers.add("Activation", activation_layer, {.keeps_mask = true});
  layers.add("ReLU", relu_layer, {.keeps_mask = true});
  layers.add("LeakyReLU", leaky_relu_layer, {.keeps_mask = true});
  layers.add("ELU", elu_layer, {.keeps_mask = true});
  layers.add("ThresholdedReLU", thresholded_relu, {.keeps_mask = true});
  layers.add("PReLU", prelu, {.keeps_mask = true});
  layers.add("Softmax", softmax_layer, {.keeps_mask = true});
}

}  // namespace tensorferry::keras

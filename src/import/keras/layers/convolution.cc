#include "import/keras/activations.h"
#include "import/keras/images.h"
#include "import/keras/projection.h"
#include "import/keras/registry.h"
#include "ir/axes.h"

namespace tensorferry::keras {
namespace {

/// Convolves channels-last images with a kernel of these sizes, and adds the bias.
using Convolution = Value (*)(Builder& b, const LayerCall& layer, Value x, const Dims& kernel);

Value next_bias(const LayerCall& layer, Dim outputs) {
  return layer.flag("use_bias", true) ? layer.next_weight({outputs}) : Value();
}

Value plain_convolution(Builder& b, const LayerCall& layer, Value x, const Dims& sizes) {
  const int64_t groups = layer.has("groups") ? layer.count("groups") : 1;
  const int64_t filters = layer.count("filters");
  const Kernel kernel =
      read_float_kernel(layer, chain(sizes, {floor_div(x.dim(-1), groups), filters}), filters);
  return with_bias(convolve(b, layer, x, kernel.values, groups), kernel.bias);
}

Value transposed_convolution(Builder& b, const LayerCall& layer, Value x, const Dims& sizes) {
  const int64_t filters = layer.count("filters");
  const Value kernel = layer.next_weight(chain(sizes, {filters, x.dim(-1)}));
  return with_bias(convolve_transposed(b, layer, x, kernel), next_bias(layer, filters));
}

Value depthwise_step(Builder& b, const LayerCall& layer, Value x, const Dims& sizes) {
  const Dims shape = chain(sizes, {x.dim(-1), layer.integer("depth_multiplier", 1)});
  return convolve_depthwise(b, layer, x, layer.next_weight(shape));
}

Value depthwise_convolution(Builder& b, const LayerCall& layer, Value x, const Dims& sizes) {
  const Value y = depthwise_step(b, layer, x, sizes);
  return with_bias(y, next_bias(layer, y.dim(-1)));
}

Value separable_convolution(Builder& b, const LayerCall& layer, Value x, const Dims& sizes) {
  const Value y = depthwise_step(b, layer, x, sizes);
  const int64_t filters = layer.count("filters");
  const Value pointwise = layer.next_weight(chain(Dims(sizes.size(), 1), {y.dim(-1), filters}));
  return with_bias(conv_in_window(b, y, pointwise, Window(sizes.size())),
                   next_bias(layer, filters));
}

Translator convolution_layer(Convolution convolution, int64_t axes) {
  return [=](Builder& b, const LayerCall& layer) {
    const ImageLayout layout(b, layer);
    const Value given = layer.input();
    // Keras 2 takes any number of batch axes.
    const int64_t batch_axes = std::max<int64_t>(given.rank() - axes - 1, 1);
    require(given.rank() > 0, "its input is a scalar");
    const Dims batch = part(given.shape(), 0, batch_axes);
    const Value x = layout.enter(b.reshape_axes(given, 0, batch_axes, {product(batch)}), axes);
    const Value y = convolution(b, layer, x, to_dims(layer.for_each_axis("kernel_size", axes)));
    return activate(b, b.reshape_axes(layout.leave(y), 0, 1, batch), layer);
  };
}

}  // namespace

void register_convolution_layers(Registry& layers) {
  // Keras 2 records the groups of every convolution, but only the plain ones use them.
  constexpr LayerTraits kUngrouped{.harmless = "groups filters"};
  for (const int64_t axes : {1, 2, 3}) {
    layers.add(fmt::format("Conv{}D", axes), convolution_layer(plain_convolution, axes));
    layers.add(fmt::format("Conv{}DTranspose", axes),
               convolution_layer(transposed_convolution, axes), kUngrouped);
  }
  for (const int64_t axes : {1, 2}) {
    layers.add(fmt::format("DepthwiseConv{}D", axes),
               convolution_layer(depthwise_convolution, axes), kUngrouped);
    layers.add(fmt::format("SeparableConv{}D", axes),
               convolution_layer(separable_convolution, axes), kUngrouped);
  }
}

}  // namespace tensorferry::keras

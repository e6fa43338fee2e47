#include "import/keras/images.h"
#include "import/keras/registry.h"
#include "import/lowering/shapes.h"
#include "ir/axes.h"

namespace tensorferry::keras {
namespace {

Dims without_batch(Value x) { return part(x.shape(), 1, x.rank()); }

Value reshape_layer(Builder& b, const LayerCall& layer) {
  const Value x = layer.input();
  const Json& target = layer.setting("target_shape");
  require(target.is_array(), "its target_shape is not a list");
  Dims sizes;
  // TensorFlow.js writes null for -1.
  for (const Json& size : target) {
    sizes.emplace_back(size.is_null() ? -1 : as_integer(size, "target_shape"));
  }
  return b.reshape(x, chain({x.dim(0)}, lowering::resolve_wildcard(b, sizes, without_batch(x))));
}

Value flatten_layer(Builder& b, const LayerCall& layer) {
  const ImageLayout layout(b, layer);
  const Value x = layer.input().rank() > 1 ? layout.enter(layer.input()) : layer.input();
  return b.reshape(x, {x.dim(0), product(without_batch(x))});
}

Value permute(Builder& b, const LayerCall& layer) {
  return b.transpose(layer.input(), chain({0}, layer.integers("dims")));
}

Value repeat_vector(Builder& b, const LayerCall& layer) {
  return repeat_elements(b, b.unsqueeze(layer.input(), 1), 1, layer.count("n"));
}

/// The amounts before and after each axis of a channels-last image. One number stands for both.
std::pair<Dims, Dims> margins(const LayerCall& layer, std::string_view key, int64_t axes) {
  const Json& given = layer.setting(key);
  const bool by_axis = given.is_array() && std::ssize(given) == axes;
  Dims low(axes + 2, 0);
  Dims high(axes + 2, 0);
  for (int64_t i = 0; i < axes; ++i) {
    const Ints pair = as_integers(by_axis ? given[i] : given, key);
    require((pair.size() == 1 || pair.size() == 2) && std::ranges::min(pair) >= 0,
            "its {} is not a pair of amounts for each axis", key);
    low[i + 1] = pair.front();
    high[i + 1] = pair.back();
  }
  return {low, high};
}

Value zero_padding(Builder& b, const LayerCall& layer, Value x) {
  const auto [low, high] = margins(layer, "padding", x.rank() - 2);
  return b.pad(x, low, high);
}

Value cropping(Builder& b, const LayerCall& layer, Value x) {
  const auto [low, high] = margins(layer, "cropping", x.rank() - 2);
  Dims sizes;
  for (int64_t i = 0; i < x.rank(); ++i) sizes.push_back(max(x.dim(i) - low[i] - high[i], 0));
  return b.slice(x, low, sizes);
}

Value up_sampling(Builder& b, const LayerCall& layer, Value x) {
  const Ints factors = layer.for_each_axis("size", x.rank() - 2);
  require(std::ranges::min(factors) >= 1, "its size is below 1");
  if (factors.size() == 2) {
    return resize_by_name(b, x, {x.dim(1) * factors[0], x.dim(2) * factors[1]},
                          layer.text("interpolation", "nearest"));
  }
  for (size_t i = 0; i < factors.size(); ++i) x = repeat_elements(b, x, i + 1, factors[i]);
  return x;
}

Translator on_images(Value (*change)(Builder&, const LayerCall&, Value), int64_t axes) {
  return [=](Builder& b, const LayerCall& layer) {
    const ImageLayout layout(b, layer);
    return layout.leave(change(b, layer, layout.enter(layer.input(), axes)));
  };
}

}  // namespace

void register_reshaping_layers(Registry& layers) {
  layers.add("Reshape", reshape_layer);
  layers.add("Flatten", flatten_layer);
  layers.add("Permute", permute);
  layers.add("RepeatVector", repeat_vector);
  for (const int64_t axes : {1, 2, 3}) {
    layers.add(fmt::format("ZeroPadding{}D", axes), on_images(zero_padding, axes));
    layers.add(fmt::format("Cropping{}D", axes), on_images(cropping, axes));
    layers.add(fmt::format("UpSampling{}D", axes), on_images(up_sampling, axes));
  }
}

}  // namespace tensorferry::keras

// The preprocessing layers that scale and shift numbers, and the one that chains others.
#include <algorithm>

#include "import/keras/dispatch.h"
#include "import/keras/functions/parameter.h"
#include "import/keras/normalization.h"
#include "import/keras/registry.h"
#include "ir/axes.h"

namespace tensorferry::keras {
namespace {

Value constant_setting(Builder& b, const LayerCall& layer, std::string_view key) {
  const DType dtype = layer.compute_dtype();
  return b.cast(b.constant(constant_tensor(layer.setting(key), key, dtype)), dtype);
}

Value rescaling(Builder& b, const LayerCall& layer) {
  const Value x = b.cast(layer.input(), layer.compute_dtype());
  const Value scaled = x * constant_setting(b, layer, "scale");
  if (!layer.has("offset")) return scaled;
  const Value offset = constant_setting(b, layer, "offset");
  return offset.rank() == 0 && offset.single_number() == 0 ? scaled : scaled + offset;
}

Value normalization(Builder& b, const LayerCall& layer) {
  constexpr double kLeastDeviation = 1e-7;
  const Value x = b.cast(layer.input(), layer.compute_dtype());
  Ints axes = layer.has("axis") ? layer.integers("axis") : Ints();
  if (!axes.empty()) axes = sorted_axes(x, axes);
  const bool is_adapted = !layer.has("mean");
  const auto statistic = [&](std::string_view key) {
    const Value given =
        is_adapted ? layer.next_weight(pick(x.shape(), axes)) : constant_setting(b, layer, key);
    // What was given broadcasts to the sizes of the axes.
    Dims shape(x.rank(), 1);
    for (int64_t i = 1; i <= std::min<int64_t>(given.rank(), std::ssize(axes)); ++i) {
      shape[axes[axes.size() - i]] = given.dim(-i);
    }
    return b.reshape(given, shape);
  };
  const Value mean = statistic("mean");
  const Value deviation = b.max(b.apply(Op::kSqrt, statistic("variance")), kLeastDeviation);
  // It also counts the samples that it was adapted to.
  if (is_adapted) layer.next_raw_weight();
  return layer.flag("invert", false) ? mean + x * deviation : (x - mean) / deviation;
}

Operands pipeline(Builder& /*b*/, const LayerCall& layer) {
  const Nesting nesting = layer.import().enter_call();
  MaskedTensors tensors = layer.masked_inputs();
  if (tensors.size() == 1) tensors.front() = {tensors.front().tensor, layer.passed_mask()};
  for (const Layer& step : layer.stored().layers) {
    tensors = call_layer(layer.site_of(step), step, {{Argument::of(tensors)}});
  }
  return layer.forward(tensors);
}

}  // namespace

void register_scaling_layers(Registry& layers) {
  // Only Keras 3 passes masks through these.
  const auto keeping_mask = [](Value (*translate)(Builder&, const LayerCall&)) {
    return [=](Builder& b, const LayerCall& layer) {
      if (layer.is_keras3()) layer.set_mask(layer.passed_mask());
      return translate(b, layer);
    };
  };
  layers.add("Normalization", keeping_mask(normalization));
  layers.add("Rescaling", keeping_mask(rescaling));
  layers.add("Pipeline", pipeline, {.autocasts = false, .harmless = "layers", .since = {3, 0}});
}

}  // namespace tensorferry::keras

// Layers that hand their input on: to another layer, or with a mask, or as it is.
#include "import/keras/dispatch.h"
#include "import/keras/layers/releases.h"
#include "import/keras/registry.h"
#include "ir/axes.h"

namespace tensorferry::keras {
namespace {

Operands identity_layer(Builder& /*b*/, const LayerCall& layer) {
  const MaskedTensors inputs = layer.masked_inputs();
  return layer.is_keras3() ? layer.forward(inputs) : without_masks(inputs);
}

Value masking(Builder& b, const LayerCall& layer) {
  const Value x = layer.input();
  const Value kept = b.reduce(Op::kReduceMax, b.not_equal(x, layer.real("mask_value")), {-1}, true);
  layer.set_mask(b.squeeze(kept, {-1}));
  return b.select(kept, x, 0);
}

MaskedTensors call_wrapped(const LayerCall& layer, const MaskedTensors& inputs) {
  const Layer& wrapped = layer.inner(0);
  MaskedTensors results = call_layer(layer.site_of(wrapped), wrapped, {{Argument::of(inputs)}});
  require(!results.empty(), "the layer that it wraps has no results");
  return results;
}

/// Training has left the wrapped kernel normalized.
Operands spectral_normalization(Builder& b, const LayerCall& layer) {
  require(!layer.is_training(), "it is called with training=True, which changes its kernel");
  layer.skip_remaining_weights();
  Operands results = layer.forward(call_wrapped(layer, layer.masked_inputs()));
  if (!layer.is_keras3()) return results;
  return {b.cast(results.front().tensor(), layer.input().dtype())};
}

/// The steps join the batch.
Values time_distributed(Builder& b, const LayerCall& layer) {
  const Layer& wrapped = layer.inner(0);
  require(!keeps_state(wrapped), "the layer that it wraps is stateful");
  // Keras 3 calls it for each step alone, which shows in the statistics of a batch.
  require(!layer.is_keras3() || !layer.is_training() ||
              (!wrapped.is_model() && wrapped.class_name != "BatchNormalization"),
          "it is called with training=True");
  const auto joined = [&](Value x) { return b.reshape_axes(x, 0, 2, {x.dim(0) * x.dim(1)}); };
  MaskedTensors steps;
  const std::vector<std::optional<Operand>> masks = layer.passed_masks();
  for (const Value x : layer.inputs()) {
    const std::optional<Operand>& mask = masks[steps.size()];
    steps.emplace_back(joined(x), mask ? std::optional<Operand>(joined(mask->tensor())) : mask);
  }
  require(!steps.empty(), "it is called without an input");
  const Value first = layer.inputs().front();
  const auto parted = [&](Value y) {
    return b.reshape_axes(y, 0, 1, {first.dim(0), first.dim(1)});
  };

  if (const Value mask = layer.mask(); mask && layer.version() < kRecurrenceDropsMask) {
    layer.set_mask(layer.is_keras3() ? mask
                                     : b.reduce(Op::kReduceMax, mask, axis_range(2, mask.rank())));
  }
  Values results;
  for (const Masked& result : call_wrapped(layer, steps)) {
    if (!layer.is_keras3() && result.mask->has_value()) {
      layer.set_mask(parted((*result.mask)->tensor()), results.size());
    }
    results.push_back(parted(result.tensor.tensor()));
  }
  return results;
}

}  // namespace

void register_wrapper_layers(Registry& layers) {
  layers.add("Identity", identity_layer);
  layers.add("Masking", masking);
  layers.add("SpectralNormalization", spectral_normalization,
             {.harmless = "power_iterations", .since = {2, 13}});
  layers.add("TimeDistributed", time_distributed, {.limits = "not around a stateful layer"});
}

}  // namespace tensorferry::keras

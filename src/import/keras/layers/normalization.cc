// Half-precision inputs are normalized in float32.
#include "import/keras/normalization.h"

#include "import/keras/layers/releases.h"
#include "import/keras/registry.h"
#include "import/lowering/arithmetic.h"
#include "ir/axes.h"

namespace tensorferry::keras {
namespace {

/// The next weight, with the sizes of these axes of `x`. Keras 2 may store it with 1s between them.
Value next_along(Builder& b, const LayerCall& layer, Value x, const Ints& axes) {
  const Value weight = b.cast(layer.next_raw_weight(), x.dtype());
  if (axes.size() == 1 && !never_equal(weight.size(), x.dim(axes.front()))) {
    return b.flatten(weight);
  }
  return b.reshape(weight, pick(x.shape(), axes));
}

struct Affine {
  Value scale;
  Value offset;
};

Affine next_affine(Builder& b, const LayerCall& layer, Value x, const Ints& axes) {
  const Value scale = layer.flag("scale", true) ? next_along(b, layer, x, axes) : Value();
  return {scale, layer.flag("center", true) ? next_along(b, layer, x, axes) : Value()};
}

Ints batch_norm_axes(const LayerCall& layer, Value x) {
  Ints axes = layer.integers("axis");
  // Keras 2 records them with the axis of the virtual batches counted in.
  for (int64_t& axis : axes) axis -= layer.has("virtual_batch_size") && axis > 0 ? 1 : 0;
  return sorted_axes(x, axes);
}

Value batch_normalization(Builder& b, const LayerCall& layer, Value x) {
  const Ints axes = batch_norm_axes(layer, x);
  const auto spread = [&](Value weight) { return along_axes(b, weight, x, axes); };
  const auto [scale, offset] = next_affine(b, layer, x, axes);
  Value mean = spread(next_along(b, layer, x, axes));
  Value variance = spread(next_along(b, layer, x, axes));
  const bool renormalizes = layer.flag("renorm", false);
  if (renormalizes) layer.skip_remaining_weights();
  if (layer.is_training() && layer.flag("trainable", true)) {
    require(!renormalizes && !layer.has("virtual_batch_size") && !layer.mask(),
            "it is called with training=True, and has renorm, a virtual batch size or a mask");
    mean = mean_over(b, x, other_axes(axes, x.rank()));
    variance = variance_over(b, x, other_axes(axes, x.rank()));
  }
  return batch_norm(b, x, mean, variance, spread(scale), spread(offset), layer.real("epsilon"));
}

Value layer_normalization(Builder& b, const LayerCall& layer, Value x) {
  const Ints axes = sorted_axes(x, layer.integers("axis"));
  const double epsilon = layer.real("epsilon");
  if (layer.flag("rms_scaling", false)) {
    // Despite its name, this divides by the deviation from the mean.
    layer.ignore("scale center");
    return x * b.apply(Op::kRsqrt, variance_over(b, x, axes) + epsilon) *
           along_axes(b, next_along(b, layer, x, axes), x, axes);
  }
  const auto [scale, offset] = next_affine(b, layer, x, axes);
  return layer_norm(b, x, axes, scale, offset, epsilon);
}

Value rms_normalization(Builder& b, const LayerCall& layer, Value x) {
  const Ints axes = sorted_axes(x, layer.integers("axis"));
  return rms_norm(b, x, axes, layer.real("epsilon")) * next_along(b, layer, x, axes);
}

Value group_normalization(Builder& b, const LayerCall& layer, Value x) {
  const int64_t axis = normalize_axis(layer.integer("axis"), x.rank());
  const Dim groups = layer.integer("groups") == -1 ? x.dim(axis) : layer.count("groups");
  require(axis > 0, "it cannot make groups of the batch");
  const Dims shape{x.dim(0), product(part(x.shape(), 1, axis)), groups,
                   floor_div(x.dim(axis), groups) * product(part(x.shape(), axis + 1, x.rank()))};
  // Only Keras 2 weighs the elements by the mask.
  const Value mask = layer.is_keras3() ? Value() : layer.mask();
  const auto mean_of = [&](Value y) {
    if (!mask) return mean_over(b, y, {1, 3});
    const Value counts = b.reshape(b.broadcast_to(b.cast(mask, x.dtype()), x.shape()), shape);
    return mean_over(b, y * counts, {1, 3}) / mean_over(b, counts, {1, 3});
  };
  const Value grouped = b.reshape(x, shape);
  const Value centred = grouped - mean_of(grouped);
  const Value y = centred * b.apply(Op::kRsqrt, mean_of(centred * centred) + layer.real("epsilon"));
  const auto [scale, offset] = next_affine(b, layer, x, {axis});
  return scale_and_offset(b.reshape(y, x.shape()), along_axes(b, scale, x, {axis}),
                          along_axes(b, offset, x, {axis}));
}

Value unit_normalization(Builder& b, const LayerCall& layer, Value x) {
  const Ints axes = layer.has("axis") ? layer.integers("axis") : axis_range(0, x.rank());
  return l2_normalize(b, x, sorted_axes(x, axes),
                      layer.version() >= kEpsilonBoundsNorm ? 1e-24 : 1e-12);
}

Translator in_single_precision(Value (*normalize)(Builder&, const LayerCall&, Value)) {
  return [=](Builder& b, const LayerCall& layer) {
    const Value x = lowering::widened(b, b.cast(layer.input(), layer.compute_dtype()));
    return b.cast(normalize(b, layer, x), layer.compute_dtype());
  };
}

/// Of keras.applications.ConvNeXt.
Value layer_scale(Builder& /*b*/, const LayerCall& layer) {
  return layer.input() * layer.next_weight({layer.count("projection_dim")});
}

}  // namespace

void register_normalization_layers(Registry& layers) {
  layers.add({"BatchNormalization", "BatchNormalizationV1", "BatchNormalizationV2",
              "SyncBatchNormalization"},
             in_single_precision(batch_normalization),
             {.keeps_mask = true,
              .harmless = "momentum synchronized fused renorm_clipping renorm_momentum"});
  layers.add("LayerNormalization", in_single_precision(layer_normalization), {.keeps_mask = true});
  layers.add("RMSNormalization", in_single_precision(rms_normalization), {.since = {3}});
  layers.add("GroupNormalization", in_single_precision(group_normalization),
             {.keeps_mask = true, .since = {2, 11}});
  layers.add("UnitNormalization", in_single_precision(unit_normalization),
             {.keeps_mask = true, .since = {2, 8}});
  layers.add("LayerScale", layer_scale,
             {.harmless = "init_values", .application_mark = kConvNextMark});
}

}  // namespace tensorferry::keras

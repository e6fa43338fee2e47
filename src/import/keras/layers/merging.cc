#include "import/keras/layers/releases.h"
#include "import/keras/normalization.h"
#include "import/keras/registry.h"
#include "import/lowering/einsum.h"
#include "ir/axes.h"

namespace tensorferry::keras {
namespace {

Values merged_inputs(const LayerCall& layer, std::optional<size_t> count = {}) {
  Values inputs = layer.inputs();
  require(count ? inputs.size() == *count : !inputs.empty(), "it cannot merge {} tensors",
          inputs.size());
  return inputs;
}

/// The inputs with one rank. Those of a lower one gain axes behind the batch.
Values aligned_inputs(Builder& b, const LayerCall& layer, std::optional<size_t> count = {}) {
  Values inputs = merged_inputs(layer, count);
  const int64_t rank = std::ranges::max(inputs, {}, &Value::rank).rank();
  for (Value& x : inputs) {
    while (x.rank() < rank) x = b.unsqueeze(x, 1);
  }
  return inputs;
}

/// One for each input, as booleans or a null Value.
Values masks_of_inputs(Builder& b, const LayerCall& layer) {
  const bool has_masks = !layer.is_keras3() || layer.version() >= kListsPassMasks;
  Values masks;
  for (const std::optional<Operand>& mask : layer.passed_masks()) {
    masks.push_back(mask && has_masks ? b.cast(mask->tensor(), DType::kBool) : Value());
  }
  return masks;
}

bool unites_masks(const LayerCall& layer) { return layer.version() >= kMergesUniteMasks; }

/// An input without a mask keeps all its steps.
Value merged_mask(const LayerCall& layer, const Values& masks) {
  Value merged;
  for (const Value mask : masks) {
    if (!mask && unites_masks(layer)) return {};
    if (mask) merged = !merged ? mask : unites_masks(layer) ? merged | mask : merged & mask;
  }
  return merged;
}

Value folded(Builder& b, Op op, const Values& inputs) {
  Value y = inputs.front();
  for (size_t i = 1; i < inputs.size(); ++i) y = b.apply(op, y, inputs[i]);
  return y;
}

Translator plain_merge(Op op, std::optional<size_t> count = {}) {
  return [=](Builder& b, const LayerCall& layer) {
    layer.set_mask(merged_mask(layer, masks_of_inputs(b, layer)));
    return folded(b, op, aligned_inputs(b, layer, count));
  };
}

Value average_layer(Builder& b, const LayerCall& layer) {
  const Value sum = plain_merge(Op::kAdd)(b, layer).front().tensor();
  return (is_float(sum.dtype()) ? sum : b.cast(sum, DType::kF32)) / layer.inputs().size();
}

/// A product, a maximum or a minimum.
Translator merge_of_unmasked(Op op) {
  return [op](Builder& b, const LayerCall& layer) {
    const Values masks = masks_of_inputs(b, layer);
    layer.set_mask(merged_mask(layer, masks));
    const Values inputs = aligned_inputs(b, layer);
    if (!unites_masks(layer)) return folded(b, op, inputs);
    const Values given = layer.inputs();
    const auto kept_of = [&](size_t i) {
      return masks[i] && inputs[i] == given[i] ? b.unsqueeze(masks[i], -1) : Value();
    };
    Value y = inputs.front();
    Value kept = kept_of(0);
    for (size_t i = 1; i < inputs.size(); ++i) {
      const Value own = kept_of(i);
      Value both = b.apply(op, y, inputs[i]);
      if (kept) both = b.select(kept, both, inputs[i]);
      y = own ? b.select(own, both, y) : both;
      kept = kept && own ? kept | own : Value();
    }
    return op == Op::kMul && kept ? b.select(kept, y, 0) : y;
  };
}

Value concatenated_mask(Builder& b, const LayerCall& layer, const Values& inputs, int64_t axis) {
  Values masks = masks_of_inputs(b, layer);
  if (std::ranges::count(masks, Value()) == std::ssize(masks)) return {};
  const int64_t rank = inputs.front().rank();
  for (size_t i = 0; i < masks.size(); ++i) {
    if (masks[i] && masks[i].rank() == rank) {
      masks[i] = b.reduce(unites_masks(layer) ? Op::kReduceMax : Op::kReduceMin, masks[i], {-1});
    }
    if (!masks[i]) masks[i] = b.full(DType::kBool, part(inputs[i].shape(), 0, rank - 1), 1);
  }
  return axis == rank - 1 ? merged_mask(layer, masks) : b.concat(masks, axis);
}

Value concatenate_layer(Builder& b, const LayerCall& layer) {
  const Values inputs = merged_inputs(layer);
  const int64_t axis = normalize_axis(layer.integer("axis", -1), inputs.front().rank());
  const Value y = b.concat(inputs, axis);
  layer.set_mask(concatenated_mask(b, layer, inputs, axis));
  return y;
}

Value dot_layer(Builder& b, const LayerCall& layer) {
  const Values inputs = merged_inputs(layer, 2);
  const Ints axes = layer.for_each_axis("axes", 2);
  constexpr int64_t kBatch = 0;
  constexpr int64_t kSummed = 1;
  int64_t next_label = kSummed + 1;
  Ints kept{kBatch};
  const auto labelled = [&](Value x, int64_t given_axis) {
    const int64_t axis = normalize_axis(given_axis, x.rank());
    require(axis > 0, "it cannot sum over the batch");
    Ints labels{kBatch};
    for (int64_t i = 1; i < x.rank(); ++i) {
      labels.push_back(i == axis ? kSummed : kept.emplace_back(next_label++));
    }
    if (layer.flag("normalize", false)) {
      x = l2_normalize(b, x, {axis}, layer.is_keras3() ? 1e-14 : 1e-12);
    }
    return lowering::Labelled{x, labels};
  };
  const lowering::Labelled x = labelled(inputs[0], axes[0]);
  const lowering::Labelled y = labelled(inputs[1], axes[1]);
  const Value result = lowering::einsum(b, x, y, kept);
  return result.rank() == 1 ? b.unsqueeze(result, 1) : result;
}

/// Of keras.applications.InceptionResNetV2.
Value scaled_sum(Builder& /*b*/, const LayerCall& layer) {
  const Values inputs = merged_inputs(layer, 2);
  return inputs[0] + inputs[1] * layer.real("scale");
}

}  // namespace

void register_merging_layers(Registry& layers) {
  layers.add("Add", plain_merge(Op::kAdd));
  layers.add("Subtract", plain_merge(Op::kSub, 2));
  layers.add("Average", average_layer);
  layers.add("Multiply", merge_of_unmasked(Op::kMul));
  layers.add("Maximum", merge_of_unmasked(Op::kMax));
  layers.add("Minimum", merge_of_unmasked(Op::kMin));
  layers.add("Concatenate", concatenate_layer);
  layers.add("Dot", dot_layer);
  layers.add({"CustomScaleLayer", "Custom>CustomScaleLayer"}, scaled_sum,
             {.application_mark = kInceptionResNetMark});
}

}  // namespace tensorferry::keras

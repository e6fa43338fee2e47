#include "import/keras/images.h"
#include "import/keras/registry.h"
#include "ir/axes.h"

namespace tensorferry::keras {
namespace {

Translator pooling(Op op, int64_t axes) {
  return [=](Builder& b, const LayerCall& layer) {
    const ImageLayout layout(b, layer);
    const Value x = layout.enter(layer.input(), axes);
    return layout.leave(
        pool_in_window(b, op, x, pooling_window(layer, x, layer.for_each_axis("pool_size", axes))));
  };
}

Translator adaptive_pooling(Op op, int64_t axes) {
  return [=](Builder& b, const LayerCall& layer) {
    const ImageLayout layout(b, layer);
    const Value x = layout.enter(layer.input(), axes);
    return layout.leave(pool_adaptively(b, op, x, layer.for_each_axis("output_size", axes)));
  };
}

/// Of the steps that the mask keeps.
Value mean_of_steps(Builder& b, Value x, Value mask) {
  const Value kept = b.unsqueeze(b.cast(mask, DType::kBool), 2);
  return b.reduce(Op::kReduceSum, b.select(kept, x, 0), {1}, true) /
         b.reduce(Op::kReduceSum, b.cast(kept, x.dtype()), {1}, true);
}

Translator global_pooling(Op op, int64_t axes) {
  return [=](Builder& b, const LayerCall& layer) {
    const ImageLayout layout(b, layer);
    const Value x = layout.enter(layer.input(), axes);
    const Ints spatial = axis_range(1, axes + 1);
    const Value mask = op == Op::kReduceMean && axes == 1 ? layer.mask() : Value();
    const Value y = mask ? mean_of_steps(b, x, mask) : b.reduce(op, x, spatial, true);
    return layer.flag("keepdims", false) ? layout.leave(y) : b.squeeze(y, spatial);
  };
}

}  // namespace

void register_pooling_layers(Registry& layers) {
  for (const int64_t axes : {1, 2, 3}) {
    const auto add = [&](std::string_view kind, const Translator& translate, Version since = {}) {
      layers.add(fmt::format("{}Pooling{}D", kind, axes), translate, {.since = since});
    };
    add("Max", pooling(Op::kMaxPool, axes));
    add("Average", pooling(Op::kAvgPool, axes));
    add("GlobalMax", global_pooling(Op::kReduceMax, axes));
    add("GlobalAverage", global_pooling(Op::kReduceMean, axes));
    add("AdaptiveMax", adaptive_pooling(Op::kMaxPool, axes), {3});
    add("AdaptiveAverage", adaptive_pooling(Op::kAvgPool, axes), {3});
  }
}

}  // namespace tensorferry::keras

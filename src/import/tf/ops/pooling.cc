#include "import/lowering/window_gradients.h"
#include "import/tf/image_layout.h"
#include "import/tf/registry.h"
#include "ir/axes.h"
#include "ir/families/spatial.h"

namespace tensorferry::tf {
namespace {

/// The one pool that is not spatial: the maximum of each run of `width` channels.
Value pool_channels(Builder& b, Value x, int64_t width) {
  return b.reduce(Op::kReduceMax, b.reshape_axes(x, -1, 1, {floor_div(x.dim(-1), width), width}),
                  {-1});
}

/// "ksize" or "strides", which a V2 op has as its last two operands.
Ints pool_setting(const SourceNode& node, std::string_view name) {
  if (!node.op().ends_with("V2")) return node.list(name).ints;
  return node.constant(node.input_count() - (name == "ksize" ? 2 : 1)).ints();
}

Window pool_window(const ImageLayout& layout, const SourceNode& node, const Dims& sizes) {
  return layout.window(sizes, layout.spatial_steps(pool_setting(node, "ksize")),
                       pool_setting(node, "strides"));
}

Value pool(Builder& b, const SourceNode& node) {
  const ImageLayout layout(b, node);
  const Ints kernel = pool_setting(node, "ksize");
  const Value x = layout.enter(node.input(0));
  const Op op = node.op().starts_with("Max") ? Op::kMaxPool : Op::kAvgPool;
  if (op == Op::kMaxPool && x == node.input(0) && kernel.size() == 4 && kernel.back() > 1 &&
      kernel == Ints{1, 1, 1, kernel.back()} && pool_setting(node, "strides") == kernel) {
    // The windows tile the channels, so SAME and VALID agree.
    require(node.text("padding") != "EXPLICIT", "a window over the channels cannot be padded");
    return pool_channels(b, x, kernel.back());
  }
  return layout.leave(b.pool(op, x, pool_window(layout, node, spatial_sizes(x))));
}

Values pool_with_indices(Builder& b, const SourceNode& node) {
  const Value x = node.input(0);
  const Window window = pool_window(ImageLayout(b, node), node, spatial_sizes(x));
  Value places = lowering::max_pool_places(b, x, window);
  if (node.flag("include_batch_in_index")) places = lowering::places_in_batch(b, x, places);
  return {b.pool(Op::kMaxPool, x, window), b.cast(places, node.dtype("Targmax", DataType::kInt64))};
}

Value avg_pool_gradient(Builder& b, const SourceNode& node) {
  const ImageLayout layout(b, node);
  const Dims sizes = layout.spatial(node.sizes(0));
  const Window window = pool_window(layout, node, sizes);
  return layout.leave(lowering::avg_pool_gradient(b, layout.enter(node.input(1)), window, sizes));
}

/// The first maximum of each window takes the whole gradient. The second-order op reads its third
/// operand at those places.
Value max_pool_gradient(Builder& b, const SourceNode& node) {
  const ImageLayout layout(b, node);
  const Value x = layout.enter(node.input(0));
  const Value given = layout.enter(node.input(2));
  const Window window = pool_window(layout, node, spatial_sizes(x));
  const Value places = lowering::places_in_batch(b, x, lowering::max_pool_places(b, x, window));
  if (node.op().find("GradGrad") != std::string::npos) {
    return layout.leave(b.gather(b.flatten(given), places, 0));
  }
  return layout.leave(lowering::add_at_places(b, x, places, given));
}

/// In three dimensions, each element that is about as large as the maximum takes it.
Value volume_max_pool_gradient(Builder& b, const SourceNode& node) {
  constexpr double kTolerance = 1e-5;
  const ImageLayout layout(b, node);
  const Value x = layout.enter(node.input(0));
  const auto for_each_tap = [&](int64_t position) {
    return b.unsqueeze(layout.enter(node.input(position)), -2);
  };
  const Window window = pool_window(layout, node, spatial_sizes(x));
  const Value gaps = b.apply(Op::kAbs, lowering::window_taps(b, x, window) - for_each_tap(1));
  const Value shares = b.select(b.less(gaps, kTolerance), for_each_tap(2), 0);
  const Value patches = b.reshape_axes(shares, -2, 2, {x.dim(-1) * tap_count(window)});
  return layout.leave(b.fold(patches, window, spatial_sizes(x)));
}

Value gradient_at_indices(Builder& b, const SourceNode& node) {
  const Value x = node.input(0);
  Value places = b.cast(node.input(2), DType::kI64);
  if (!node.flag("include_batch_in_index")) places = lowering::places_in_batch(b, x, places);
  return lowering::add_at_places(b, x, places, node.input(1));
}

}  // namespace

void register_pooling_ops(Registry& ops) {
  ops.add({"AvgPool", "AvgPool3D", "MaxPool", "MaxPool3D"}, pool);
  ops.add("MaxPoolV2", pool, {.limits = "constant kernel size and strides"});
  ops.add("MaxPoolWithArgmax", pool_with_indices, {.outputs = "output argmax"});
  ops.add({"AvgPoolGrad", "AvgPool3DGrad"}, avg_pool_gradient);
  ops.add({"MaxPoolGrad", "MaxPoolGradGrad", "MaxPool3DGradGrad"}, max_pool_gradient);
  ops.add({"MaxPoolGradV2", "MaxPoolGradGradV2"}, max_pool_gradient,
          {.limits = "constant kernel size and strides"});
  ops.add("MaxPool3DGrad", volume_max_pool_gradient);
  ops.add("MaxPoolGradWithArgmax", gradient_at_indices);
}

}  // namespace tensorferry::tf

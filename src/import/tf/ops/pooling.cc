#include "import/tf/image_layout.h"
#include "import/tf/registry.h"
#include "ir/spatial.h"

namespace tensorferry::tf {
namespace {

/// The one pool that is not spatial: the maximum of each run of `width` channels.
Value pool_channels(Builder& b, Value x, int64_t width) {
  return b.reduce(Op::kReduceMax, b.reshape_axes(x, -1, 1, {floor_div(x.dim(-1), width), width}),
                  {-1});
}

Value pool(Builder& b, const SourceNode& node) {
  const ImageLayout layout(b, node);
  const bool in_operands = node.op() == "MaxPoolV2";
  const Ints kernel = in_operands ? node.constant(1).ints() : node.list("ksize").ints;
  const Ints strides = in_operands ? node.constant(2).ints() : node.list("strides").ints;
  const Value x = layout.enter(node.input(0));
  const Op op = node.op().starts_with("Max") ? Op::kMaxPool : Op::kAvgPool;
  if (op == Op::kMaxPool && x == node.input(0) && kernel.size() == 4 && kernel.back() > 1 &&
      kernel == Ints{1, 1, 1, kernel.back()} && strides == kernel) {
    return pool_channels(b, x, kernel.back());
  }
  const Window window = layout.window(spatial_sizes(x), layout.spatial_steps(kernel), strides);
  return layout.leave(b.pool(op, x, window));
}

}  // namespace

void register_pooling_ops(Registry& ops) {
  ops.add({"AvgPool", "AvgPool3D", "MaxPool", "MaxPool3D"}, pool);
  ops.add("MaxPoolV2", pool, {.limits = "constant kernel size and strides"});
}

}  // namespace tensorferry::tf

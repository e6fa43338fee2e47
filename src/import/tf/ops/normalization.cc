#include "import/tf/image_layout.h"
#include "import/tf/registry.h"
#include "ir/axes.h"

namespace tensorferry::tf {
namespace {

Value bias_add(Builder& b, const SourceNode& node) {
  const ImageLayout layout(b, node);
  require(node.input(0).rank() >= 2, "the input's rank is below 2");
  const Value x = layout.enter(node.input(0));
  return layout.leave(x + node.input(1));
}

Value bias_gradient(Builder& b, const SourceNode& node) {
  const Value dy = ImageLayout(b, node).enter(node.input(0));
  return b.reduce(Op::kReduceSum, dy, axis_range(0, dy.rank() - 1));
}

/// The reserve spaces are as on a CPU: the mean and variance that were used, and nothing.
Values fused_batch_norm(Builder& b, const SourceNode& node) {
  const ImageLayout layout(b, node);
  const Value scale = node.input(1);
  require(node.input(0).rank() == 4 || node.input(0).rank() == 5, "the input's rank is not 4 or 5");
  const Value x = b.cast(layout.enter(node.input(0)), scale.dtype());
  const auto factor = [&](Value variance) {
    return scale * b.apply(Op::kRsqrt, variance + node.real("epsilon", 1e-4F));
  };
  const auto result = [&](Value y) { return layout.leave(b.cast(y, node.input(0).dtype())); };
  const Values spare = node.op().ends_with("V3") ? Values{b.scalar(scale.dtype(), 0)} : Values();
  const double weight = node.real("exponential_avg_factor", 1);
  if (!node.flag("is_training", true)) {
    const Value gain = factor(node.input(4));
    return chain({result(x * gain + (node.input(2) - node.input(3) * gain)), node.input(3),
                  node.input(4), node.input(3), node.input(4)},
                 spare);
  }
  const Ints axes = axis_range(0, x.rank() - 1);
  const Value mean = b.reduce(Op::kReduceMean, x, axes);
  const Value centred = x - mean;
  const Value variance = b.reduce(Op::kReduceMean, centred * centred, axes);
  const Dim count = product(pick(x.shape(), axes));
  const auto running = [&](int64_t old, Value now) {
    return weight == 1 ? now : node.input(old) * (1 - weight) + now * weight;
  };
  return chain({result(centred * factor(variance) + node.input(2)), running(3, mean),
                running(4, variance * count / max(count - 1, 1)), mean, variance},
               spare);
}

Values fused_batch_norm_gradient(Builder& b, const SourceNode& node) {
  const ImageLayout layout(b, node);
  const Value scale = node.input(2);
  const Value dy = b.cast(layout.enter(node.input(0)), scale.dtype());
  const Value centred = b.cast(layout.enter(node.input(1)), scale.dtype()) - node.input(3);
  const Value inverse_deviation = b.apply(Op::kRsqrt, node.input(4) + node.real("epsilon", 1e-4F));
  const Ints axes = axis_range(0, dy.rank() - 1);
  const Value d_offset = b.reduce(Op::kReduceSum, dy, axes);
  const Value d_scale = b.reduce(Op::kReduceSum, dy * centred, axes) * inverse_deviation;
  Value dx = dy;
  if (node.flag("is_training", true)) {
    // The mean and the variance depend on x too.
    const Dim count = product(pick(dy.shape(), axes));
    dx = dy - d_offset / count - centred * (d_scale * inverse_deviation / count);
  }
  const Value nothing = b.full(scale.dtype(), {0}, 0);
  return {layout.leave(b.cast(dx * (scale * inverse_deviation), node.input(0).dtype())), d_scale,
          d_offset, nothing, nothing};
}

Value softmax(Builder& b, const SourceNode& node) {
  return b.softmax(node.input(0), -1, node.op() == "Softmax" ? Op::kSoftmax : Op::kLogSoftmax);
}

}  // namespace

void register_normalization_ops(Registry& ops) {
  ops.add({"BiasAdd", "BiasAddV1"}, bias_add, {.partwise = true});
  ops.add("BiasAddGrad", bias_gradient, {.partwise = true});
  ops.add({"FusedBatchNorm", "FusedBatchNormV2"}, fused_batch_norm,
          {.outputs = "y batch_mean batch_variance reserve_space_1 reserve_space_2"});
  ops.add(
      "FusedBatchNormV3", fused_batch_norm,
      {.outputs = "y batch_mean batch_variance reserve_space_1 reserve_space_2 reserve_space_3"});
  ops.add({"FusedBatchNormGrad", "FusedBatchNormGradV2"}, fused_batch_norm_gradient,
          {.outputs = "x_backprop scale_backprop offset_backprop reserve_space_3 reserve_space_4"});
  ops.add("FusedBatchNormGradV3", fused_batch_norm_gradient,
          {.outputs = "x_backprop scale_backprop offset_backprop reserve_space_4 reserve_space_5"});
  ops.add({"Softmax", "LogSoftmax"}, softmax);
}

}  // namespace tensorferry::tf

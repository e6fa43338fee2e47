// XLA's ops that move elements: slices at computed places, gathers, scatters and padding.
#include "formats/tf/xla_axes.h"
#include "import/lowering/hlo/indexing.h"
#include "import/lowering/hlo/slices.h"
#include "import/tf/registry.h"
#include "import/tf/xla_functions.h"
#include "ir/axes.h"

namespace tensorferry::tf {
namespace {

Value xla_dynamic_slice(Builder& b, const SourceNode& node) {
  const Value x = node.input(0);
  const Values starts = lowering::hlo::starts_in(b, node.input(1), x.rank());
  return lowering::hlo::dynamic_slice(b, x, starts, node.sizes(2));
}

Value xla_dynamic_update_slice(Builder& b, const SourceNode& node) {
  const Value x = node.input(0);
  return lowering::hlo::dynamic_update_slice(b, x, node.input(1),
                                             lowering::hlo::starts_in(b, node.input(2), x.rank()));
}

lowering::hlo::SliceAxes slice_axes_of(const SourceNode& node) {
  // A promise that we have no use for.
  static_cast<void>(node.flag("indices_are_sorted"));
  const SliceAxes axes = parse_slice_axes(node.text("dimension_numbers"));
  return {axes.window,      axes.collapsed, axes.operand_batch,
          axes.index_batch, axes.indexed,   axes.index_vector};
}

Value xla_gather(Builder& b, const SourceNode& node) {
  return lowering::hlo::gather(b, node.input(0), node.input(1), slice_axes_of(node), node.sizes(2));
}

Operands xla_scatter(Builder& b, const SourceNode& node) {
  return lowering::hlo::scatter(b, {node.operand(0)}, node.input(1), {node.operand(2)},
                                slice_axes_of(node), computation_in(node, "update_computation"));
}

Value xla_pad(Builder& b, const SourceNode& node) {
  const Dims low = node.dims(2);
  const Dims high = node.dims(3);
  return lowering::hlo::pad(b, node.input(0), lowering::hlo::padding_from(low, high, node.sizes(4)),
                            node.input(1));
}

/// The operand of lower rank gets the other's, with its own axes where `broadcast_dims` says.
Operands xla_broadcast_helper(Builder& b, const SourceNode& node) {
  const Ints axes = node.constant(2).ints();
  Operands both = part(node.operands(), 0, 2);
  if (axes.empty()) return both;
  const bool is_left = both[0].any_part().rank() < both[1].any_part().rank();
  Dims shape(both[is_left ? 1 : 0].any_part().rank(), 1);
  for (Value& x : both[is_left ? 0 : 1].parts) {
    require(axes.size() == x.rank(), "broadcast_dims does not fit {}", to_string(x.type()));
    for (int64_t i = 0; i < x.rank(); ++i) {
      shape[normalize_axis(axes[i], std::ssize(shape))] = x.dim(i);
    }
    x = b.reshape(x, shape);
  }
  return both;
}

Operands xla_pass_on(Builder& /*b*/, const SourceNode& node) { return node.operands(); }

/// How a tensor is spread over devices does not change it.
Operand xla_sharding(Builder& /*b*/, const SourceNode& node) {
  static_cast<void>(node.text("sharding", ""));
  static_cast<void>(node.list("unspecified_dims"));
  return node.operand(0);
}

}  // namespace

void register_xla_slice_ops(Registry& ops) {
  ops.add("XlaDynamicSlice", xla_dynamic_slice, {.partwise = true});
  ops.add("XlaDynamicUpdateSlice", xla_dynamic_update_slice, {.partwise = true});
  ops.add("XlaGather", xla_gather, {.partwise = true});
  ops.add("XlaScatter", xla_scatter);
  ops.add("XlaPad", xla_pad, {.partwise = true});
  ops.add("XlaBroadcastHelper", xla_broadcast_helper, {.outputs = "lhs_output rhs_output"});
  ops.add("XlaOptimizationBarrier", xla_pass_on, {.outputs = "output*"});
  ops.add("XlaSharding", xla_sharding);
}

}  // namespace tensorferry::tf

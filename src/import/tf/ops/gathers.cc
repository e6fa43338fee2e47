// Reading and writing at indices.
#include <algorithm>

#include "import/lowering/indexing.h"
#include "import/tf/bad_indices.h"
#include "import/tf/registry.h"
#include "ir/families/indexing.h"

namespace tensorferry::tf {
namespace {

/// The first operand, or the variable that it is a handle to.
Value gathered_tensor(const SourceNode& node) {
  return node.op().starts_with("Resource") ? node.import().read(node.operand(0)).tensor()
                                           : node.input(0);
}

Value gather(Builder& b, const SourceNode& node) {
  const Value x = gathered_tensor(node);
  const auto axis = node.op() == "GatherV2" ? std::optional(node.dim(2)) : std::nullopt;
  return lowering::gather(b, x, node.input(1), axis, node.integer("batch_dims", 0));
}

Value gather_nd(Builder& b, const SourceNode& node) {
  return gather_by_policy(b, node, gathered_tensor(node), node.input(1));
}

Value scatter_into_zeros(Builder& b, const SourceNode& node) {
  const Value updates = node.input(1);
  require(updates.dtype() != DType::kString, "strings that meet would have to be joined");
  return scatter_by_policy(b, node, b.full(updates.dtype(), node.sizes(2), 0), node.input(0),
                           updates, Combine::kAdd);
}

Translator tensor_scatter(Combine combine) {
  return [combine](Builder& b, const SourceNode& node) {
    const Value updates = node.op() == "TensorScatterSub" ? 0 - node.input(2) : node.input(2);
    return scatter_by_policy(b, node, node.input(0), node.input(1), updates, combine);
  };
}

Values dynamic_partition(Builder& b, const SourceNode& node) {
  const Value partitions = b.flatten(node.input(1));
  const Value rows = b.reshape_axes(node.input(0), 0, node.input(1).rank(), partitions.shape());
  Values pieces;
  for (int64_t i = 0; i < node.integer("num_partitions"); ++i) {
    pieces.push_back(b.gather(rows, true_places(b, b.equal(partitions, i)), 0));
  }
  return pieces;
}

/// One more than the largest of the indices. The gradient of a reduction stitches its axes, modulo
/// the rank, over a whole shape, and then this is known whatever the axes are.
Dim stitched_length(Builder& b, const Values& places) {
  const auto end_of = [&](Value rows) {
    return b.reduce(Op::kReduceMax, b.pad_axis(rows + 1, 0, 0, 1), {0});
  };
  const Value first_end = end_of(places.front());
  const auto lies_below = [&](Value rows) {
    while (rows.is(Op::kReshape) || rows.is(Op::kCast)) rows = rows.input(0);
    return first_end.constant() && rows.is(Op::kFloorMod) &&
           rows.input(1).single_number() == first_end.single_number();
  };
  const bool is_covered = std::all_of(places.begin() + 1, places.end(), lies_below);
  return b.dims_of(is_covered ? first_end : end_of(b.concat(places, 0)), {.lower = 0}).front();
}

Value dynamic_stitch(Builder& b, const SourceNode& node) {
  const int64_t count = node.input_count() / 2;
  Values places;
  Values pieces;
  for (int64_t i = 0; i < count; ++i) {
    places.push_back(b.flatten(node.input(i)));
    pieces.push_back(
        b.reshape_axes(node.input(count + i), 0, node.input(i).rank(), places.back().shape()));
  }
  const Value rows = b.concat(places, 0);
  const Value updates = b.concat(pieces, 0);
  Dims shape = updates.shape();
  shape.front() = stitched_length(b, places);
  // Gradients stitch shapes together, whose sizes stay known through a gather.
  if (known_dims(updates) && rows.constant()) {
    const Value sources = scatter_rows(b, b.full(DType::kI64, {shape.front()}, rows.size()), rows,
                                       b.iota(rows.size()), Combine::kReplace);
    return b.gather(b.pad_axis(updates, 0, 0, 1), sources, 0);
  }
  return scatter_rows(b, b.full(updates.dtype(), shape, 0), rows, updates, Combine::kReplace);
}

Value invert_permutation(Builder& b, const SourceNode& node) {
  return b.cast(invert_order(b, node.input(0)), node.input(0).dtype());
}

Value unravel_index(Builder& b, const SourceNode& node) {
  const Value coordinates = unravel(b, node.input(0), node.dims(1, {.lower = 1}));
  return b.cast(b.move_axis(coordinates, -1, 0), node.input(0).dtype());
}

}  // namespace

void register_gather_ops(Registry& ops) {
  const OpTraits linear{.partwise = true};
  ops.add({"Gather", "GatherV2", "ResourceGather"}, gather, linear);
  ops.add({"GatherNd", "ResourceGatherNd"}, gather_nd, linear);
  ops.add("ScatterNd", scatter_into_zeros, {.partwise = true, .limits = "no strings"});
  ops.add("TensorScatterUpdate", tensor_scatter(Combine::kReplace), linear);
  ops.add({"TensorScatterAdd", "TensorScatterSub"}, tensor_scatter(Combine::kAdd), linear);
  ops.add("TensorScatterMin", tensor_scatter(Combine::kMin));
  ops.add("TensorScatterMax", tensor_scatter(Combine::kMax));
  ops.add("DynamicPartition", dynamic_partition, {.outputs = "outputs*", .partwise = true});
  ops.add({"DynamicStitch", "ParallelDynamicStitch"}, dynamic_stitch, linear);
  ops.add("InvertPermutation", invert_permutation);
  ops.add("UnravelIndex", unravel_index);
}

}  // namespace tensorferry::tf

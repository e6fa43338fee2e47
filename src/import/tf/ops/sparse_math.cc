// Joining sparse tensors, and arithmetic on them.
#include "import/lowering/indexing.h"
#include "import/lowering/reductions.h"
#include "import/tf/registry.h"
#include "ir/axes.h"
#include "ir/families/indexing.h"

namespace tensorferry::tf {
namespace {

struct Sparse {
  Value coordinates;
  Value values;
  Dims shape;
};

/// Its three operands lie `stride` apart.
Sparse sparse_operand(Builder& b, const SourceNode& node, int64_t first, int64_t stride = 1) {
  const Dims shape = node.sizes(first + 2 * stride);
  const Value coordinates = lowering::as_coordinates(b, node.input(first), std::ssize(shape));
  return {coordinates, b.assume(node.input(first + stride), {coordinates.dim(0)}), shape};
}

Values sparse_results(Builder& b, const Sparse& x, Value picked) {
  return {b.gather(x.coordinates, picked, 0), b.gather(x.values, picked, 0), b.vector(x.shape)};
}

Values sparse_concat(Builder& b, const SourceNode& node) {
  const int64_t count = node.input_count() / 3;
  Dims shape = node.sizes(2 * count);
  const int64_t axis = normalize_axis(node.integer("concat_dim"), std::ssize(shape));
  Dims offset(shape.size(), 0);
  Values coordinates;
  Values values;
  for (int64_t i = 0; i < count; ++i) {
    const Sparse x = sparse_operand(b, node, i, count);
    require(x.shape.size() == shape.size(), "its operands differ in rank");
    coordinates.push_back(x.coordinates + b.vector(offset));
    values.push_back(x.values);
    offset[axis] = offset[axis] + x.shape[axis];
  }
  shape[axis] = offset[axis];
  const Sparse all{b.concat(coordinates, 0), b.concat(values, 0), shape};
  return sparse_results(b, all, stable_order(b, ravel(b, all.coordinates, shape)));
}

Values sparse_add(Builder& b, const SourceNode& node) {
  const Sparse x = sparse_operand(b, node, 0);
  const Sparse y = sparse_operand(b, node, 3);
  const Value coordinates = b.concat({x.coordinates, y.coordinates}, 0);
  const Value places = ravel(b, coordinates, x.shape);
  const Groups groups = group_equals(b, places);
  const Value sums =
      scatter_rows(b, b.full(x.values.dtype(), groups.first.shape(), 0), groups.group_of,
                   b.concat({x.values, y.values}, 0), Combine::kAdd);
  // The threshold applies only where both have an element.
  const Value kept = true_places(
      b, b.equal(groups.size, 1) | b.less_equal(node.input(6), b.apply(Op::kAbs, sums)));
  const Value order = stable_order(b, b.gather(places, b.gather(groups.first, kept, 0), 0));
  return sparse_results(b, {b.gather(coordinates, groups.first, 0), sums, x.shape},
                        b.gather(kept, order, 0));
}

Translator with_dense(Op op) {
  return [op](Builder& b, const SourceNode& node) {
    const Sparse x = sparse_operand(b, node, 0);
    const Value dense = node.input(3);
    // Along an axis that is broadcast, every coordinate reads the one element.
    const Dims sizes = left_padded(dense.shape(), std::ssize(x.shape));
    const Value places = ravel(b, b.min(x.coordinates, b.vector(sizes) - 1), sizes);
    return b.apply(op, x.values, b.gather(b.flatten(dense), places, 0));
  };
}

/// The place of each element among those of the axes that are `kept`.
Value places_in(Builder& b, const Sparse& x, const Ints& kept) {
  if (kept.empty()) return b.full(DType::kI64, x.values.shape(), 0);
  return ravel(b, b.gather(x.coordinates, b.vector(to_dims(kept)), 1), pick(x.shape, kept));
}

Translator sparse_reduction(Combine combine) {
  return [combine](Builder& b, const SourceNode& node) {
    const Sparse x = sparse_operand(b, node, 0);
    Ints axes = node.constant(3).ints();
    Dims ones_kept = x.shape;
    for (int64_t& axis : axes) {
      axis = normalize_axis(axis, std::ssize(x.shape));
      ones_kept[axis] = 1;
    }
    const Ints kept = other_axes(axes, std::ssize(x.shape));
    const Dims shape = pick(x.shape, kept);
    const Value totals = lowering::reduce_segments(b, x.values, places_in(b, x, kept),
                                                   product(shape), combine, lowering::Scale::kNone);
    return b.reshape(totals, node.flag("keep_dims") ? ones_kept : shape);
  };
}

}  // namespace

void register_sparse_math_ops(Registry& ops) {
  const OpTraits fixed_axes{.limits = "constant axes"};
  ops.add("SparseConcat", sparse_concat, {.outputs = "output_indices output_values output_shape"});
  ops.add("SparseAdd", sparse_add, {.outputs = "sum_indices sum_values sum_shape"});
  ops.add("SparseDenseCwiseAdd", with_dense(Op::kAdd));
  ops.add("SparseDenseCwiseMul", with_dense(Op::kMul));
  ops.add("SparseDenseCwiseDiv", with_dense(Op::kDiv));
  ops.add("SparseReduceSum", sparse_reduction(Combine::kAdd), fixed_axes);
  ops.add("SparseReduceMax", sparse_reduction(Combine::kMax), fixed_axes);
}

}  // namespace tensorferry::tf

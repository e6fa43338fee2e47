// Sparse tensors, which travel as their coordinates, their values and their dense shape.
#include "import/lowering/indexing.h"
#include "import/lowering/shapes.h"
#include "import/tf/registry.h"
#include "ir/families/indexing.h"

namespace tensorferry::tf {
namespace {

Value sparse_to_dense(Builder& b, const SourceNode& node) {
  return lowering::sparse_to_dense(b, node.input(0), node.sizes(1), node.input(2), node.input(3));
}

Values sparse_reshape(Builder& b, const SourceNode& node) {
  const Dims from = node.sizes(1);
  const Dims to = lowering::resolve_wildcard(b, node.dims(2, {.lower = -1}), from);
  return {
      unravel(b, ravel(b, lowering::as_coordinates(b, node.input(0), std::ssize(from)), from), to),
      b.vector(to)};
}

Values reorder(Builder& b, const SourceNode& node) {
  const Dims shape = node.sizes(2);
  const Value coordinates = lowering::as_coordinates(b, node.input(0), std::ssize(shape));
  const Value order = stable_order(b, ravel(b, coordinates, shape));
  return {b.gather(coordinates, order, 0), b.gather(node.input(1), order, 0)};
}

Values sparse_slice(Builder& b, const SourceNode& node) {
  const Value start = node.input(3);
  const Value size = node.input(4);
  const Value moved = lowering::as_coordinates(b, node.input(0), std::ssize(node.sizes(2))) - start;
  const Value inside = b.less_equal(0, moved) & b.less(moved, size);
  const Value kept = true_places(b, b.reduce(Op::kReduceMin, inside, {1}));
  return {b.gather(moved, kept, 0), b.gather(node.input(1), kept, 0),
          b.min(b.max(node.input(2) - start, 0), size)};
}

/// Each element of the input gets the gradient of the one in the slice that it became, if any.
Value sparse_slice_gradient(Builder& b, const SourceNode& node) {
  const Value dy = node.input(0);
  const Value given = node.input(1);
  const Value kept = node.input(3) + node.input(2);
  const Groups groups = group_equals(b, b.concat({kept, given}, 0));
  const Value places =
      b.gather(groups.first, b.slice_axis(groups.group_of, 0, kept.dim(0), given.dim(0)), 0);
  return gather_or(b, dy, places, b.less(places, kept.dim(0)), 0, 0);
}

/// A ragged tensor has only its number of rows for a shape, and only a row for coordinates.
Values fill_empty_rows(Builder& b, const SourceNode& node) {
  const bool is_ragged = node.op().starts_with("Ragged");
  const Dims shape = node.sizes(2);
  require(!shape.empty(), "a scalar has no rows");
  const int64_t rank = std::ssize(shape);
  const Value given =
      is_ragged ? b.unsqueeze(node.input(0), 1) : lowering::as_coordinates(b, node.input(0), rank);
  const Value is_empty = b.equal(count_occurrences(b, b.take(given, 1, 0), shape.front()), 0);
  const Value added = b.pad_axis(b.nonzero(is_empty), 1, 0, rank - 1);
  const Value coordinates = b.concat({given, added}, 0);
  const Value values = b.pad_axis(node.input(1), 0, 0, added.dim(0), node.input(3));
  const Value order = stable_order(b, b.take(coordinates, 1, 0));
  const Value sorted = b.gather(coordinates, order, 0);
  return {is_ragged ? b.flatten(sorted) : sorted, b.gather(values, order, 0), is_empty,
          b.slice_axis(invert_order(b, order), 0, 0, given.dim(0))};
}

Values fill_empty_rows_gradient(Builder& b, const SourceNode& node) {
  const Value places = node.input(0);
  const Value dy = node.input(1);
  const Value was_added = b.equal(count_occurrences(b, places, dy.dim(0)), 0);
  return {b.gather(dy, places, 0), b.reduce(Op::kReduceSum, b.select(was_added, dy, 0), {0})};
}

Value add_to_dense(Builder& b, const SourceNode& node) {
  const Value dense = node.input(3);
  return b.scatter_nd(dense, lowering::as_coordinates(b, node.input(0), dense.rank()),
                      node.input(1), Combine::kAdd);
}

/// Only the stored elements are multiplied, so an infinity in the dense matrix meets no zeros.
Value multiply_by_dense(Builder& b, const SourceNode& node) {
  const Value coordinates = lowering::as_coordinates(b, node.input(0), 2);
  const int64_t outer = node.flag("adjoint_a") ? 1 : 0;
  const Value dense = node.flag("adjoint_b") ? b.transpose(node.input(3), {1, 0}) : node.input(3);
  const Value terms = b.reshape(node.input(1), {coordinates.dim(0), 1}) *
                      b.gather(dense, b.take(coordinates, 1, 1 - outer), 0);
  const Dim rows = b.dims_of(b.reshape(b.take(node.input(2), 0, outer), {}), {.lower = 0}).front();
  return scatter_rows(b, b.full(dense.dtype(), {rows, dense.dim(1)}, 0),
                      b.take(coordinates, 1, outer), terms, Combine::kAdd);
}

}  // namespace

void register_sparse_ops(Registry& ops) {
  ops.add("SparseToDense", sparse_to_dense,
          {.partwise = true, .limits = "indices are not validated"});
  ops.add("SparseReshape", sparse_reshape, {.outputs = "output_indices output_shape"});
  ops.add("SparseReorder", reorder, {.outputs = "output_indices output_values"});
  ops.add("SparseSlice", sparse_slice, {.outputs = "output_indices output_values output_shape"});
  ops.add("SparseFillEmptyRows", fill_empty_rows,
          {.outputs = "output_indices output_values empty_row_indicator reverse_index_map"});
  ops.add("SparseSliceGrad", sparse_slice_gradient, {.partwise = true});
  ops.add("SparseFillEmptyRowsGrad", fill_empty_rows_gradient,
          {.outputs = "d_values d_default_value", .partwise = true});
  ops.add("RaggedFillEmptyRows", fill_empty_rows,
          {.outputs = "output_value_rowids output_values empty_row_indicator reverse_index_map"});
  ops.add("SparseTensorDenseAdd", add_to_dense, {.partwise = true});
  ops.add("SparseTensorDenseMatMul", multiply_by_dense);
}

}  // namespace tensorferry::tf

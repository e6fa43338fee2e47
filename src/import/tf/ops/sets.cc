// Sets, which lie along the last axis of a dense or a sparse tensor.
#include "import/lowering/indexing.h"
#include "import/tf/registry.h"
#include "import/tf/row_splits.h"
#include "ir/axes.h"
#include "ir/families/indexing.h"

namespace tensorferry::tf {
namespace {

struct Sets {
  /// Without the last axis.
  Dims shape;
  /// For each member, the row-major place of its set.
  Value owners;
  Value members;
};

Sets dense_sets(Builder& b, Value x) {
  require(x.rank() > 1, "sets need two axes or more, but have {}", x.rank());
  const Dims shape = part(x.shape(), 0, x.rank() - 1);
  return {shape, RowSplits::uniform(b, product(shape), x.dim(-1)).rows(), b.flatten(x)};
}

Sets sparse_sets(Builder& b, const SourceNode& node, int64_t first) {
  Dims shape = node.sizes(first + 2);
  const int64_t rank = std::ssize(shape);
  require(rank > 1, "sets need two axes or more, but have {}", rank);
  shape.pop_back();
  const Value owners = ravel(b, lowering::as_coordinates(b, node.input(first), rank), shape);
  return {shape, owners, b.assume(node.input(first + 1), owners.shape())};
}

/// Integers that are ordered as the members are.
Value sort_keys(Builder& b, Value members) {
  return members.dtype() == DType::kString ? b.make(Op::kStringRank, {members})
                                           : b.cast(members, DType::kI64);
}

Groups group_members(Builder& b, Value owners, Value members) {
  const Value labels = group_equals(b, members).group_of;
  return group_equals(b, owners * members.dim(0) + labels);
}

/// The place of one member of each group. OpenVINO can give zeros for `first` here.
Value representatives(Builder& b, const Groups& groups) {
  const Value none = b.full(DType::kI64, groups.first.shape(), 0);
  return scatter_rows(b, none, groups.group_of, b.iota(groups.group_of.dim(0)), Combine::kReplace);
}

Value is_in_result(const SourceNode& node, Value in_first, Value in_second) {
  const std::string operation = node.text("set_operation");
  if (operation == "a-b") return ~in_second;
  if (operation == "b-a") return ~in_first;
  if (operation == "intersection") return in_first & in_second;
  require(operation == "union", "there is no set_operation '{}'", operation);
  return in_first | in_second;
}

Values set_operation(Builder& b, const SourceNode& node) {
  const bool starts_dense = node.op().starts_with("Dense");
  const Sets first = starts_dense ? dense_sets(b, node.input(0)) : sparse_sets(b, node, 0);
  const Sets second = node.op().starts_with("DenseToDense")
                          ? dense_sets(b, node.input(1))
                          : sparse_sets(b, node, starts_dense ? 1 : 3);
  const Value owners = b.concat({first.owners, second.owners}, 0);
  const Value members = b.concat({first.members, second.members}, 0);
  const Groups groups = group_members(b, owners, members);
  const Dim boundary = first.members.dim(0);
  const auto occurs_in = [&](Dim start, Dim count) {
    const Value some = b.slice_axis(groups.group_of, 0, start, count);
    return b.less(0, count_occurrences(b, some, groups.first.dim(0)));
  };
  const Value in_first = occurs_in(0, boundary);
  const Value in_second = occurs_in(boundary, second.members.dim(0));

  const Value chosen = true_places(b, is_in_result(node, in_first, in_second));
  Value kept = b.gather(representatives(b, groups), chosen, 0);
  for (const Value keys : {sort_keys(b, members), owners}) {
    kept = b.gather(kept, stable_order(b, b.gather(keys, kept, 0)), 0);
  }
  const auto rows = RowSplits::of_lengths(
      b, count_occurrences(b, b.gather(owners, kept, 0), product(first.shape)));
  const Value places = unravel(b, rows.rows(), first.shape);
  return {b.concat({places, b.unsqueeze(rows.columns(), 1)}, 1),
          b.assume(b.gather(members, kept, 0), {rows.element_count()}),
          b.vector(chain(first.shape, {rows.longest_row()}))};
}

Value set_size(Builder& b, const SourceNode& node) {
  const auto [shape, owners, members] = sparse_sets(b, node, 0);
  const Value distinct = b.gather(owners, representatives(b, group_members(b, owners, members)), 0);
  return b.cast(b.reshape(count_occurrences(b, distinct, product(shape)), shape), DType::kI32);
}

}  // namespace

void register_set_ops(Registry& ops) {
  ops.add({"DenseToDenseSetOperation", "DenseToSparseSetOperation", "SparseToSparseSetOperation"},
          set_operation, {.outputs = "result_indices result_values result_shape"});
  ops.add("SetSize", set_size);
}

}  // namespace tensorferry::tf

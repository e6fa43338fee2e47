#include <algorithm>

#include "import/lowering/hlo/indexing.h"
#include "import/lowering/hlo/slices.h"
#include "ir/axes.h"
#include "ir/families/indexing.h"

namespace tensorferry::lowering::hlo {
namespace {

/// `then` in the rows for which the vector `flags` holds.
Value in_rows(Builder& b, Value flags, Value then, Value otherwise) {
  return b.select(b.reshape_axes(flags, flags.rank(), 0, Dims(then.rank() - flags.rank(), 1)), then,
                  otherwise);
}

Values joined_where(Builder& b, Value flags, const Values& old, const Values& updates,
                    const ScalarFunction& join) {
  Values results = join(old, updates);
  for (size_t i = 0; i < old.size(); ++i) results[i] = in_rows(b, flags, results[i], old[i]);
  return results;
}

Values rows_of(Builder& b, Values tensors, Value rows) {
  for (Value& x : tensors) x = b.gather(x, rows, 0);
  return tensors;
}

Value combine_rows(Builder& b, Value x, const RowUpdates& list, Value updates, Combine combine) {
  if (list.valid.single_number() == 1.0) return scatter_rows(b, x, list.rows, updates, combine);
  if (combine == Combine::kReplace || !always_lt(0, x.dim(0))) {
    const Value valid = b.broadcast_to(list.valid, list.rows.shape());
    return scatter_valid_rows(b, x, list.rows, valid, updates, combine);
  }
  const Value harmless = in_rows(b, list.valid, updates, identity_of(b, combine, x.dtype()));
  return scatter_rows(b, x, list.rows, harmless, combine);
}

/// In each round, every row takes the first of the updates that still wait for it.
Values update_in_rounds(Builder& b, const Values& targets, const RowUpdates& list,
                        const ScalarFunction& join) {
  const Dim count = list.rows.dim(0);
  const int64_t end = std::ssize(targets) + 1;
  const auto any = [&](Value flags) { return b.reduce(Op::kReduceMax, flags, {0}); };
  const auto round = [&](const Values& state) {
    const Value numbers = b.select(state.front(), b.iota(count), count);
    const Value nobody = b.full(DType::kI64, {targets.front().dim(0)}, count);
    const Value first = scatter_rows(b, nobody, list.rows, numbers, Combine::kMin);
    const Value waiting = state.front() & b.less(b.gather(first, list.rows, 0), numbers);
    const Values next = rows_of(b, list.updates, b.min(first, count - 1));
    return chain({any(waiting), waiting},
                 joined_where(b, b.less(first, count), part(state, 1, end), next, join));
  };
  const Value valid = b.broadcast_to(list.valid, {count});
  return part(b.while_loop(any(valid), chain({valid}, targets), round), 1, end);
}

/// Where no two updates meet, they are joined with what is there, and then replace it.
Values update_distinct_rows(Builder& b, Values targets, const RowUpdates& list,
                            const ScalarFunction& join) {
  const Values joined =
      joined_where(b, list.valid, rows_of(b, targets, list.rows), list.updates, join);
  const Value rows = b.unsqueeze(b.cast(list.rows, DType::kI64), -1);
  const Attrs distinct =
      Attrs(ScatterAttrs{.combine = Combine::kReplace}).with(NodeFlag::kDistinctPlaces);
  for (size_t i = 0; i < targets.size(); ++i) {
    targets[i] = b.make(Op::kScatterNd, {targets[i], rows, joined[i]}, distinct);
  }
  return targets;
}

Values update_one_slice(Builder& b, Values targets, const Values& updates,
                        const Placement& placement, const Dims& sizes, const ScalarFunction& join) {
  const Values starts = placement.only_start();
  Values old;
  for (const Value x : targets) old.push_back(dynamic_slice(b, x, starts, sizes));
  Values blocks;
  for (const Value update : updates) blocks.push_back(b.reshape(update, sizes));
  const Values joined = joined_where(b, b.reshape(placement.fits(sizes), {}), old, blocks, join);
  for (size_t i = 0; i < targets.size(); ++i) {
    targets[i] = dynamic_update_slice(b, targets[i], joined[i], starts);
  }
  return targets;
}

/// The axes up to the last that a slice does not fill become rows, so the operand is not moved.
Values update_slices(Builder& b, Values targets, const Values& updates, const Placement& placement,
                     const Dims& sizes, const ScalarFunction& join) {
  const Dims shape = targets.front().shape();
  const int64_t rank = std::ssize(shape);
  int64_t end = rank;
  while (end > 0 && sizes[end - 1] == shape[end - 1]) --end;
  const Labelled places = placement.places(sizes, 0, end);
  const Dim count = places.value.size();

  RowUpdates list{b.flatten(places.value), placement.fits(sizes), {}};
  if (list.valid.rank() > 0) {
    const Value valid = in_order(b, {list.valid, placement.list_labels()}, places.labels);
    list.valid = b.flatten(b.broadcast_to(valid, places.value.shape()));
  }
  const Ints order = chain(places.labels, axis_range(end, rank));
  for (const Value update : updates) {
    list.updates.push_back(b.reshape(in_order(b, {update, placement.labels()}, order),
                                     chain({count}, part(shape, end, rank))));
  }
  for (Value& x : targets) x = b.reshape_axes(x, 0, end, {product(part(shape, 0, end))});
  targets = placement.has_one_slice_per_batch() ? update_distinct_rows(b, targets, list, join)
                                                : update_rows(b, targets, list, join);
  for (Value& x : targets) x = b.reshape(x, shape);
  return targets;
}

}  // namespace

Values update_rows(Builder& b, Values targets, const RowUpdates& list, const ScalarFunction& join) {
  const auto combines = join.combines();
  if (!combines) return update_in_rounds(b, targets, list, join);
  for (size_t i = 0; i < targets.size(); ++i) {
    targets[i] = combine_rows(b, targets[i], list, list.updates[i], (*combines)[i]);
  }
  return targets;
}

Operands scatter(Builder& b, const Operands& inputs, Value indices, const Operands& updates,
                 const SliceAxes& axes, const Computation& computation) {
  const ScalarFunction join(b, inputs, computation);
  join.require_closed();
  const Values targets = parts_of(inputs);
  const Values slices = parts_of(updates);
  require(std::ranges::equal(targets, slices, {}, &Value::dtype, &Value::dtype),
          "the updates do not have the types of the operands");
  const Placement placement(b, targets.front().shape(), indices, axes);
  const Dims sizes = placement.sizes_in(slices.front().shape());
  if (slices.front().size() == 0 || targets.front().size() == 0) return inputs;
  const auto update = product(placement.list()) == 1 ? update_one_slice : update_slices;
  return grouped_like(inputs, update(b, targets, slices, placement, sizes, join));
}

}  // namespace tensorferry::lowering::hlo

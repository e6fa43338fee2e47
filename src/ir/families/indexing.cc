#include "ir/families/indexing.h"

#include <map>

#include "ir/axes.h"
#include "support/errors.h"

namespace tensorferry {
namespace {

/// A gather and a sum cost about this much less for each element than a scatter does.
constexpr int64_t kMostSlotsPerUpdate = 4;

/// [row_count, most]: the updates that go to each row, filled up with one past the last update.
std::optional<Tensor> updates_by_row(const Ints& rows, int64_t row_count) {
  const int64_t count = std::ssize(rows);
  if (row_count > kMostSlotsPerUpdate * count) return std::nullopt;
  std::vector<Ints> updates(row_count);
  int64_t most = 0;
  for (int64_t i = 0; i < count; ++i) {
    if (rows[i] < 0 || rows[i] >= row_count) return std::nullopt;
    updates[rows[i]].push_back(i);
    most = std::max<int64_t>(most, std::ssize(updates[rows[i]]));
  }
  if (row_count * most > kMostSlotsPerUpdate * count) return std::nullopt;
  Ints slots;
  for (Ints& row : updates) {
    row.resize(most, count);
    slots.insert(slots.end(), row.begin(), row.end());
  }
  return Tensor::of_ints(DType::kI64, {row_count, most}, slots);
}

Groups group_constants(Builder& b, const Ints& elements) {
  std::map<int64_t, int64_t> groups;
  Ints first;
  Ints group_of;
  Ints size;
  for (int64_t i = 0; i < std::ssize(elements); ++i) {
    const auto [entry, is_new] = groups.try_emplace(elements[i], std::ssize(first));
    if (is_new) {
      first.push_back(i);
      size.push_back(0);
    }
    group_of.push_back(entry->second);
    ++size[entry->second];
  }
  return {b.vector(to_dims(first)), b.vector(to_dims(group_of)), b.vector(to_dims(size))};
}

}  // namespace

Value ravel(Builder& b, Value coordinates, const Dims& shape) {
  const Dims outer = part(coordinates.shape(), 0, coordinates.rank() - 1);
  if (shape.empty()) return b.full(DType::kI64, outer, 0);
  coordinates = b.cast(coordinates, DType::kI64);
  Value positions = b.take(coordinates, -1, 0);
  for (int64_t axis = 1; axis < std::ssize(shape); ++axis) {
    positions = positions * shape[axis] + b.take(coordinates, -1, axis);
  }
  return positions;
}

Value unravel(Builder& b, Value positions, const Dims& shape) {
  Dims sizes;
  for (const Dim size : shape) sizes.push_back(max(size, 1));
  Dims strides;
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    strides.push_back(product(std::span(sizes).subspan(axis + 1)));
  }
  const Value column = b.unsqueeze(b.cast(positions, DType::kI64), -1);
  return b.apply(Op::kFloorMod, column / b.vector(strides), b.vector(sizes));
}

Value places_along(Builder& b, const Dims& shape, int64_t axis) {
  return b.reshape(b.iota(shape[axis]), chain({shape[axis]}, Dims(shape.size() - axis - 1, 1)));
}

Value true_places(Builder& b, Value mask) { return b.flatten(b.nonzero(mask)); }

Value gather_batched(Builder& b, Value x, Value indices, int64_t axis, int64_t batch_dims) {
  require(0 <= batch_dims && batch_dims <= std::min(axis, indices.rank()),
          "batch_dims is {}, which does not fit axis {} and indices of rank {}", batch_dims, axis,
          indices.rank());
  const Value picked =
      b.gather_nd(b.move_axis(x, axis, batch_dims), b.unsqueeze(indices, -1), batch_dims);
  // The axes that lay between the batch and `axis` go back in front of those of the indices.
  const int64_t passed_end = indices.rank() + axis - batch_dims;
  const Ints order = chain(axis_range(0, batch_dims), axis_range(indices.rank(), passed_end),
                           axis_range(batch_dims, indices.rank()));
  return b.transpose(picked, chain(order, axis_range(passed_end, picked.rank())));
}

Value gather_or(Builder& b, Value x, Value indices, Value valid, int64_t axis, const Arg& filler) {
  return b.gather(b.pad_axis(x, axis, 0, 1, filler), b.select(valid, indices, x.dim(axis)), axis);
}

Value scatter_rows(Builder& b, Value x, Value rows, Value updates, Combine combine) {
  return b.scatter_nd(x, b.unsqueeze(rows, -1), updates, combine);
}

Value scatter_valid_rows(Builder& b, Value x, Value rows, Value valid, Value updates,
                         Combine combine) {
  if (valid.constant() != nullptr && valid.rank() == 1) {
    const Value kept = true_places(b, valid);
    return scatter_rows(b, x, b.gather(rows, kept, 0), b.gather(updates, kept, 0), combine);
  }
  const Dim spare_row = x.dim(0);
  rows = b.select(valid, b.cast(rows, DType::kI64), spare_row);
  return b.slice_axis(scatter_rows(b, b.pad_axis(x, 0, 0, 1), rows, updates, combine), 0, 0,
                      spare_row);
}

Value count_occurrences(Builder& b, Value indices, Dim size) {
  return scatter_rows(b, b.full(DType::kI64, {size}, 0), indices,
                      b.full(DType::kI64, indices.shape(), 1), Combine::kAdd);
}

Value stable_order(Builder& b, Value keys) { return b.top_k(keys, keys.dim(0), false).back(); }

Value invert_order(Builder& b, Value order) {
  const Value places = b.iota(order.dim(0));
  return scatter_rows(b, places, order, places, Combine::kReplace);
}

Values for_doubling_steps(Builder& b, Dim limit, Values state,
                          const std::function<Values(Value, const Values&)>& body) {
  if (limit.is_constant()) {
    for (Dim step = 1; always_lt(step, limit); step = step * 2) {
      state = body(b.scalar(DType::kI64, step), state);
    }
    return state;
  }
  const Value one = b.scalar(DType::kI64, 1);
  const int64_t end = std::ssize(state) + 1;
  const Values last = b.while_loop(b.less(one, limit), chain({one}, state), [&](const Values& now) {
    const Value next = now.front() * 2;
    return chain({b.less(next, limit), next}, body(now.front(), part(now, 1, end)));
  });
  return part(last, 1, end);
}

Value running_totals(Builder& b, Value x, int64_t axis,
                     const std::function<Value(Value, Value)>& join, bool reverse) {
  const Dim size = x.dim(axis);
  const auto join_earlier = [&](Value step, const Values& state) -> Values {
    const Value totals = state.front();
    const Value places = places_along(b, x.shape(), axis);
    const Value earlier = reverse ? places + step : places - step;
    const Value exists = reverse ? b.less(earlier, size) : b.less_equal(0, earlier);
    const Value others = b.gather(totals, b.flatten(b.select(exists, earlier, places)), axis);
    return {b.assume(b.select(exists, join(others, totals), totals), x.shape())};
  };
  return for_doubling_steps(b, size, {x}, join_earlier).front();
}

Groups group_equals(Builder& b, Value x) {
  if (x.rank() == 1 && x.constant() != nullptr && is_integer(x.dtype())) {
    return group_constants(b, x.constant()->ints());
  }
  if (x.dtype() == DType::kU64) x = b.cast(x, DType::kI64);
  // Rows are compared by the groups of their elements, so only vectors come in every dtype.
  if (x.rank() == 2) x = b.reshape(group_equals(b, b.flatten(x)).group_of, x.shape());
  const Dim count = b.fresh_size(x.dim(0).bounds().upper);
  const Values results = b.make_all(Op::kUnique, {x}, CountAttrs{.count = count});
  return {results[0], results[1], results[2]};
}

Values unique_without_nan(Builder& b, const Node& node) {
  const Value x = node.input(0);
  if (!is_float(x.dtype()) || node.has(NodeFlag::kWithoutNan)) return {};
  const Value is_nan = b.apply(Op::kIsNan, x);
  const Value groups =
      b.make_all(Op::kUnique, {b.select(is_nan, 0, x)},
                 Attrs(CountAttrs{.count = b.fresh_size()}).with(NodeFlag::kWithoutNan))[1];
  return b.make_all(Op::kUnique, {b.select(is_nan, -1 - b.iota(x.dim(0)), groups)}, node.attrs);
}

Op combining_op(Combine combine, DType dtype) {
  if (dtype == DType::kBool) {
    return combine == Combine::kAdd || combine == Combine::kMax ? Op::kOr : Op::kAnd;
  }
  if (combine == Combine::kAdd) return Op::kAdd;
  if (combine == Combine::kMul) return Op::kMul;
  return combine == Combine::kMin ? Op::kMin : Op::kMax;
}

RowScatter as_row_scatter(Builder& b, const Node& scatter) {
  const Value x = scatter.input(0);
  const Value indices = scatter.input(1);
  const int64_t depth = indices.dim(-1).value();
  const Dims addressed = part(x.shape(), 0, depth);
  const Value rows = b.flatten(ravel(b, indices, addressed));
  return {b.reshape_axes(x, 0, depth, {product(addressed)}), rows,
          b.reshape(scatter.input(2), chain(rows.shape(), part(x.shape(), depth, x.rank())))};
}

Value scatter_by_rows(Builder& b, const Node& scatter) {
  const auto [x, rows, updates] = as_row_scatter(b, scatter);
  return b.reshape(scatter_rows(b, x, rows, updates, scatter.as<ScatterAttrs>().combine),
                   scatter.type().shape);
}

Value scatter_by_gathering(Builder& b, const Node& scatter) {
  if (scatter.as<ScatterAttrs>().combine != Combine::kAdd || !is_float(scatter.type().dtype))
    return {};
  const auto [x, rows, updates] = as_row_scatter(b, scatter);
  if (rows.constant() == nullptr || !x.dim(0).is_constant()) return {};
  const auto slots = updates_by_row(rows.constant()->ints(), x.dim(0).value());
  if (!slots) return {};
  const Value terms = b.gather(b.pad_axis(updates, 0, 0, 1), b.constant(*slots), 0);
  return b.reshape(x + b.reduce(Op::kReduceSum, terms, {1}), scatter.type().shape);
}

}  // namespace tensorferry

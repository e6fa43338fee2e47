// Reading and writing at indices, and finding them.
#include "import/lowering/indexing.h"

#include "import/onnx/axes.h"
#include "import/onnx/registry.h"
#include "ir/axes.h"
#include "ir/families/indexing.h"

namespace tensorferry::onnx {
namespace {

Operand gather(Builder& b, const SourceNode& node) {
  const Value x = node.input(0);
  const int64_t axis = node.integer("axis", 0);
  const Value indices = node.input(1);
  // It keeps the mark of narrow integers, as the tables of quantized embeddings have.
  Operand result = node.operand(0);
  // XNNPACK checks a slice even in a branch that does not run, as one that guards this index.
  const bool may_slice = b.depth() == 0 || x.dim(axis).is_constant();
  if (may_slice && indices.rank() == 0 && indices.constant() && is_index(indices.dtype())) {
    const int64_t index = node.constant_integer(1);
    result.parts = {b.take(x, axis, index < 0 ? x.dim(axis) + index : index)};
  } else {
    result.parts = {b.gather(x, from_start(b, indices, x.dim(axis)), axis)};
  }
  return result;
}

Value gather_elements(Builder& b, const SourceNode& node) {
  const Value x = node.input(0);
  const int64_t axis = node.integer("axis", 0);
  return b.gather_elements(x, from_start(b, node.input(1), x.dim(axis)), axis);
}

/// Indices whose last axis has coordinates for the axes of `x` from `first` on.
Value coordinates_in(Builder& b, Value x, Value indices, int64_t first) {
  const int64_t count = indices.dim(-1).value();
  require(0 <= first && first <= x.rank() && count <= x.rank() - first,
          "indices of shape {} do not fit {}", to_string(indices.shape()), to_string(x.type()));
  return from_start(b, b.cast(indices, DType::kI64),
                    b.vector(part(x.shape(), first, first + count)));
}

Value gather_slices(Builder& b, const SourceNode& node) {
  const int64_t batch_dims = node.integer("batch_dims", 0);
  const Value x = node.input(0);
  return b.gather_nd(x, coordinates_in(b, x, node.input(1), batch_dims), batch_dims);
}

/// Scatters with the node's reduction.
Value scatter_reducing(Builder& b, const SourceNode& node, Value x, Value places, Value updates) {
  static const std::map<std::string_view, Combine> kCombines{{"none", Combine::kReplace},
                                                             {"add", Combine::kAdd},
                                                             {"mul", Combine::kMul},
                                                             {"min", Combine::kMin},
                                                             {"max", Combine::kMax}};
  const auto reduction = node.choice("reduction", {"none", "add", "mul", "min", "max", "mean"});
  if (reduction != "mean") return b.scatter_nd(x, places, updates, kCombines.at(reduction));
  const DType wide = is_integer(x.dtype())     ? DType::kI64
                     : size_of(x.dtype()) == 2 ? DType::kF32
                                               : x.dtype();
  const Value start = b.cast(x, wide);
  const Value totals = b.scatter_nd(start, places, b.cast(updates, wide), Combine::kAdd);
  const Value ones = b.full(wide, x.shape(), 1);
  const Value counts = b.scatter_nd(ones, places, b.full(wide, updates.shape(), 1), Combine::kAdd);
  return b.cast(b.apply(is_float(wide) ? Op::kDiv : Op::kFloorDiv, totals, counts), x.dtype());
}

Value scatter_slices(Builder& b, const SourceNode& node) {
  const Value x = node.input(0);
  return scatter_reducing(b, node, x, coordinates_in(b, x, node.input(1), 0), node.input(2));
}

Value scatter_elements(Builder& b, const SourceNode& node) {
  const Value x = node.input(0);
  const int64_t picked = normalize_axis(node.integer("axis", 0), x.rank());
  const Value indices = b.cast(from_start(b, node.input(1), x.dim(picked)), DType::kI64);
  require(indices.rank() == x.rank(), "data and indices differ in rank");
  Value places = b.scalar(DType::kI64, 0);
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const Value own = axis == picked ? indices : places_along(b, indices.shape(), axis);
    places = places * x.dim(axis) + own;
  }
  places = b.reshape(places, {indices.size(), 1});
  const Value updates = b.reshape(node.input(2), {indices.size()});
  return b.reshape(scatter_reducing(b, node, b.flatten(x), places, updates), x.shape());
}

/// Writes the steps of a sequence into a cache, from a place of its own for each of the batch.
Value tensor_scatter(Builder& b, const SourceNode& node) {
  const Value cache = node.input(0);
  const int64_t axis = normalize_axis(node.integer("axis", -2), cache.rank());
  require(axis > 0, "it writes along the axis of the batch");
  const Value steps = b.move_axis(node.input(1), axis, 1);
  const Dims counts{steps.dim(0), steps.dim(1)};
  Value places = b.iota(counts[1]);
  if (const Value starts = node.list(2)) places = places + b.unsqueeze(starts, 1);
  if (node.choice("mode", {"linear", "circular"}) == "circular") {
    places = b.apply(Op::kFloorMod, places, max(cache.dim(axis), 1));
  }
  const Value rows = b.broadcast_to(b.unsqueeze(b.iota(counts[0]), 1), counts);
  const Value coordinates = b.stack({rows, b.broadcast_to(places, counts)}, -1);
  return b.move_axis(b.scatter_nd(b.move_axis(cache, axis, 1), coordinates, steps), 1, axis);
}

Value one_hot(Builder& b, const SourceNode& node) {
  const Value count = b.reshape(b.cast(node.input(1), DType::kI64), {});
  const Dim depth = b.dims_of(count, {.lower = 0}).front();
  const Value indices = from_start(b, b.cast(node.input(0), DType::kI64), depth);
  const Value values = b.reshape(node.input(2), {2});
  const Value off = b.take(values, 0, 0);
  return lowering::one_hot(b, indices, depth, b.take(values, 0, 1), off, node.integer("axis", -1));
}

Value compress(Builder& b, const SourceNode& node) {
  const Value x = node.has("axis") ? node.input(0) : b.flatten(node.input(0));
  const int64_t axis = node.integer("axis", 0);
  const Value mask = b.flatten(node.input(1));
  const Value used = b.slice_axis(mask, 0, 0, min(mask.size(), x.dim(axis)));
  return b.gather(x, true_places(b, used), axis);
}

Value non_zero(Builder& b, const SourceNode& node) {
  const Value mask = b.cast(node.input(0), DType::kBool);
  // ONNX Runtime takes a scalar for a vector.
  return b.transpose(b.nonzero(mask.rank() == 0 ? b.flatten(mask) : mask), {1, 0});
}

Values top_k(Builder& b, const SourceNode& node) {
  const int64_t axis = node.integer("axis", -1);
  const Dim k = node.has("k") ? node.integer("k") : node.dim(1, {.lower = 0});
  Values results = b.top_k(b.move_axis(node.input(0), axis, -1), k, node.flag("largest", true));
  for (Value& result : results) result = b.move_axis(result, -1, axis);
  return results;
}

/// Sorts by each column in turn, from the last to the first.
Value lexical_order(Builder& b, Value rows) {
  const Dim columns = rows.dim(1);
  if (columns == 1) return stable_order(b, b.flatten(rows));
  const auto sort_by_column = [&](Value turn, const Values& order) {
    const Value column = b.gather(rows, (columns - 1) - turn, 1);
    return Values{b.gather(order[0], stable_order(b, b.gather(column, order[0], 0)), 0)};
  };
  return b.for_loop(columns, {b.iota(rows.dim(0))}, sort_by_column).front();
}

Values unique(Builder& b, const SourceNode& node) {
  const Value x = node.has("axis") ? node.input(0) : b.flatten(node.input(0));
  const int64_t axis = node.integer("axis", 0);
  const Value items = b.move_axis(x, axis, 0);
  const Value rows = b.reshape(items, {items.dim(0), product(part(items.shape(), 1, x.rank()))});
  auto [first, group_of, size] = group_equals(b, x.rank() == 1 ? x : rows);
  if (node.flag("sorted", true)) {
    const Value order = lexical_order(b, b.gather(rows, first, 0));
    first = b.gather(first, order, 0);
    size = b.gather(size, order, 0);
    group_of = b.gather(invert_order(b, order), group_of, 0);
  }
  return {b.gather(x, first, axis), first, group_of, size};
}

}  // namespace

void register_indexing(Registry& ops) {
  ops.add("Gather", gather, {.takes_narrow = true});
  ops.add("GatherElements", gather_elements);
  ops.add("GatherND", gather_slices);
  ops.add("ScatterND", scatter_slices);
  ops.add("Scatter", scatter_elements);
  ops.add("ScatterElements", scatter_elements);
  ops.add("TensorScatter", tensor_scatter);
  ops.add("OneHot", one_hot);
  ops.add("Compress", compress);
  ops.add("NonZero", non_zero);
  // Unsorted, they may come in any order.
  ops.add("TopK", top_k, {.harmless = {"sorted"}});
  ops.add("Unique", unique);
}

}  // namespace tensorferry::onnx

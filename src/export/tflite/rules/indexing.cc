#include "ir/families/indexing.h"

#include "export/tflite/rules.h"
#include "ir/axes.h"

namespace tensorferry::tflite {
namespace {

Ids emit_gather(Emitter& e, const Node& node) {
  return {e.op(Builtin::kGather, {e.id(node.input(0)), e.indices(node.input(1))}, node.type(),
               {{GatherSlot::kAxis, field(node.as<AxisAttrs>().axis)}})};
}

Ids emit_gather_nd(Emitter& e, const Node& node) {
  return {e.op(Builtin::kGatherNd, {e.id(node.input(0)), e.indices(node.input(1))}, node.type())};
}

/// GATHER_ND knows no batches, and fails on slices without an element.
bool can_gather_nd(const Node& node, DType /*dtype*/) {
  const Value x = node.input(0);
  const int64_t depth = node.input(1).dim(-1).value();
  return node.as<GatherNdAttrs>().batch_dims == 0 && depth != 0 &&
         always_lt(0, product(part(x.shape(), depth, x.rank())));
}

bool can_scatter(const Node& node, DType dtype) {
  return node.as<ScatterAttrs>().combine == Combine::kReplace ||
         (node.as<ScatterAttrs>().combine == Combine::kAdd && (dtypes(dtype) & kNumbers) != 0);
}

Values adapt_scatter(Builder& b, const Node& node) {
  const Value indices = node.input(1);
  if (indices.rank() == 2 && indices.dim(1) == 1) return {};
  return {scatter_by_rows(b, node)};
}

/// Each row is gathered: from the last update to it, or else from where it is.
Id replace_rows(Emitter& e, const Node& node, Id rows) {
  const Type& type = node.type();
  const Dim count = type.shape.front();
  Type joined = type;
  joined.shape.front() = count + node.input(2).dim(0);
  const Id candidates =
      e.op(Builtin::kConcatenation, {e.id(node.input(0)), e.id(node.input(2))}, joined);
  const Id targets =
      e.op(Builtin::kConcatenation, {e.range(count), rows}, {DType::kI32, {joined.shape.front()}});
  const Id winners =
      e.op(Builtin::kUnsortedSegmentMax,
           {e.range(joined.shape.front()), targets, e.vector({count})}, {DType::kI32, {count}});
  return e.op(Builtin::kGather, {candidates, winners}, type);
}

bool is_plain_symbol(Dim size) {
  return size.as_atom() != nullptr && size.as_atom()->kind == Atom::Kind::kSymbol;
}

Id replace_one_row(Emitter& e, const Node& node, Id row) {
  const int64_t rank = node.input(0).rank();
  const Id start = rank == 1 ? row
                             : e.op(Builtin::kConcatenation, {row, e.vector(Dims(rank - 1, 0))},
                                    {DType::kI32, {rank}});
  Id update = e.id(node.input(2));
  // LiteRT prepares even a loop of no turns, and the kernel then finds no room for the row. Cutting
  // that to fit would cost a recurrent layer a sixth of its speed, for the sake of an empty input.
  const Dim count = node.input(0).dim(0);
  const bool is_layer = is_plain_symbol(count) && e.has_written(Builtin::kFullyConnected);
  if (e.is_in_region() && !always_lt(0, count) && !is_layer) {
    Type fitting = node.input(2).type();
    fitting.shape.front() = min(count, 1);
    update =
        e.op(Builtin::kSlice, {update, e.vector(Dims(rank, 0)), e.vector(fitting.shape)}, fitting);
  }
  return e.op(Builtin::kDynamicUpdateSlice, {e.id(node.input(0)), update, start}, node.type());
}

Ids emit_scatter(Emitter& e, const Node& node) {
  const Id indices = e.indices(node.input(1));
  if (node.as<ScatterAttrs>().combine == Combine::kAdd) {
    const Id sums = e.op(Builtin::kScatterNd,
                         {indices, e.id(node.input(2)), e.vector(node.type().shape)}, node.type());
    return {e.op(Builtin::kAdd, {e.id(node.input(0)), sums}, node.type())};
  }
  const Dim count = node.input(1).dim(0);
  const Id rows = e.reshape(indices, {count});
  const bool is_one_row = count == 1 && node.type().dtype != DType::kU8;
  return {is_one_row ? replace_one_row(e, node, rows) : replace_rows(e, node, rows)};
}

Ids emit_update_slice(Emitter& e, const Node& node) {
  const Ids inputs{e.id(node.input(0)), e.id(node.input(1)), e.indices(node.input(2))};
  return {e.op(Builtin::kDynamicUpdateSlice, inputs, node.type())};
}

Ids emit_unique(Emitter& e, const Node& node) {
  const Value x = node.input(0);
  const Type per_group{DType::kI32, node.type().shape};
  const Type per_element{DType::kI32, x.shape()};
  const Ids found =
      e.op_with_results(Builtin::kUnique, {e.id(x)}, {{x.dtype(), per_group.shape}, per_element},
                        index_type(DType::kI32));
  const Id count = e.op(Builtin::kShape, {found[0]}, {DType::kI32, {1}}, index_type(DType::kI32));
  const auto over_groups = [&](Builtin builtin, Id values) {
    return e.cast(e.op(builtin, {values, found[1], count}, per_group), DType::kI64);
  };
  const Id ones = e.op(Builtin::kBroadcastTo, {e.vector({1}), e.vector(x.shape())}, per_element);
  return {over_groups(Builtin::kUnsortedSegmentMin, e.range(x.dim(0))),
          e.cast(found[1], DType::kI64), over_groups(Builtin::kUnsortedSegmentSum, ones)};
}

/// UNIQUE takes only a vector, so each column in turn splits the groups of those before it.
Value label_rows(Builder& b, Value x) {
  const Dim count = x.dim(0);
  const auto split = [&](Value column, const Values& labels) -> Values {
    const Value within = group_equals(b, b.gather(x, column, 1)).group_of;
    return {group_equals(b, labels.front() * count + within).group_of};
  };
  return b.for_loop(x.dim(1), {b.full(DType::kI64, {count}, 0)}, split).front();
}

Values adapt_unique(Builder& b, const Node& node) {
  const Value x = node.input(0);
  if (x.rank() == 2) return b.make_all(Op::kUnique, {label_rows(b, x)}, node.attrs);
  return unique_without_nan(b, node);
}

}  // namespace

void add_indexing_rules(Rules& rules) {
  using enum Builtin;
  rules[Op::kGather] = {kGather, kMovableQuantized, emit_gather};
  rules[Op::kGatherNd] = {kGatherNd, kMovableQuantized, emit_gather_nd, can_gather_nd};
  rules[Op::kScatterNd] = {kScatterNd, kMovable, emit_scatter, can_scatter, adapt_scatter};
  rules[Op::kUpdateSlice] = {kDynamicUpdateSlice, kNumbers | kBool, emit_update_slice};
  rules[Op::kUnique] = {kUnique, kNumbers, emit_unique, nullptr, adapt_unique};
  rules[Op::kNonZero] = {kWhere, kBool};
}

}  // namespace tensorferry::tflite

// Evenly spaced numbers.
#include "import/tf/registry.h"
#include "import/tf/row_splits.h"
#include "ir/axes.h"

namespace tensorferry::tf {
namespace {

/// How many steps of `delta` start before `limit`, as int64. It is negative if they lead away.
Value step_count(Builder& b, Value start, Value limit, Value delta) {
  if (is_float(start.dtype())) {
    return b.cast(b.apply(Op::kCeil, (limit - start) / delta), DType::kI64);
  }
  const auto wide = [&](Value x) { return b.cast(x, DType::kI64); };
  return -b.apply(Op::kFloorDiv, wide(start) - wide(limit), wide(delta));
}

Value range(Builder& b, const SourceNode& node) {
  const auto scalar = [&](int64_t position) { return b.reshape(node.input(position), {}); };
  const DType dtype = node.input(0).dtype();
  const Dim count =
      is_float(dtype)
          ? b.dims_of(step_count(b, scalar(0), scalar(1), scalar(2)), {.lower = 0}).front()
          : ceil_div(node.dim(1) - node.dim(0), node.dim(2));
  return b.iota(max(count, 0), dtype) * scalar(2) + scalar(0);
}

Values ragged_range(Builder& b, const SourceNode& node) {
  Values bounds = node.inputs(0, 3);
  Dims shape{1};
  for (const Value bound : bounds) shape = broadcast_shapes(shape, bound.shape());
  for (Value& bound : bounds) bound = b.broadcast_to(bound, shape);
  const Value start = bounds[0];
  const Value delta = bounds[2];
  const auto runs = RowSplits::of_lengths(b, b.max(step_count(b, start, bounds[1], delta), 0));
  const Value steps = b.cast(runs.columns(), start.dtype());
  return {b.cast(runs.splits(), node.dtype("Tsplits", DataType::kInt64)),
          steps * b.gather(delta, runs.rows(), 0) + b.gather(start, runs.rows(), 0)};
}

Value lin_space(Builder& b, const SourceNode& node) {
  const Value start = node.input(0);
  const Value stop = node.input(1);
  const Dim count = node.dim(2, {.lower = 1});
  const Dim steps = max(count - 1, 1);
  const Value spaced = start + (stop - start) / steps * b.iota(count, start.dtype());
  return b.select(b.equal(b.iota(count), steps), stop, spaced);
}

}  // namespace

void register_sequence_ops(Registry& ops) {
  ops.add("Range", range);
  ops.add("RaggedRange", ragged_range, {.outputs = "rt_nested_splits rt_dense_values"});
  ops.add("LinSpace", lin_space);
}

}  // namespace tensorferry::tf

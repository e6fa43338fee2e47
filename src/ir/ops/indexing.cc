// Ops that read or write at indices, or find them.
#include "ir/axes.h"
#include "ir/builder.h"
#include "ir/op_info.h"
#include "ir/strided.h"
#include "support/errors.h"

namespace tensorferry {
namespace {

int64_t checked_index(int64_t index, int64_t size) {
  require(0 <= index && index < size, "index {} is out of range for size {}", index, size);
  return index;
}

int64_t count_from(const Ints& shape, int64_t first) {
  return element_count(part(shape, first, std::ssize(shape)));
}

Types infer_gather(const Node& node) {
  const Value x = node.input(0);
  const int64_t axis = node.attrs.integer("axis");
  return {{x.dtype(), chain(part(x.shape(), 0, axis), node.input(1).shape(),
                            part(x.shape(), axis + 1, x.rank()))}};
}

Tensor evaluate_gather(const Evaluation& call) {
  const Ints& shape = call.inputs[0].shape();
  const int64_t axis = call.attrs.integer("axis");
  const Ints indices = call.inputs[1].ints();
  Ints rows;
  for (const int64_t outer : axis_range(0, element_count(part(shape, 0, axis)))) {
    for (const int64_t index : indices) {
      rows.push_back(outer * shape[axis] + checked_index(index, shape[axis]));
    }
  }
  return read_rows(call.inputs[0], count_from(shape, axis + 1), rows, call.shape);
}

Types infer_gather_elements(const Node& node) {
  require(node.input(0).rank() == node.input(1).rank(), "data and indices differ in rank");
  return {{node.input(0).dtype(), node.input(1).shape()}};
}

Tensor evaluate_gather_elements(const Evaluation& call) {
  const Ints& shape = call.inputs[0].shape();
  const Ints from = strides_of(shape);
  const Ints to = strides_of(call.shape);
  const int64_t picked = call.attrs.integer("axis");
  Ints rows = call.inputs[1].ints();
  for (int64_t i = 0; i < std::ssize(rows); ++i) {
    const int64_t index = std::exchange(rows[i], 0);
    for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
      const int64_t at = axis == picked ? index : i / to[axis] % call.shape[axis];
      rows[i] += checked_index(at, shape[axis]) * from[axis];
    }
  }
  return read_rows(call.inputs[0], 1, rows, call.shape);
}

/// The shape of the slices that `indices` address in `x`, all together.
Dims addressed_shape(Value x, Value indices, int64_t batch_dims) {
  const int64_t used = batch_dims + indices.dim(-1).value();
  require(0 <= batch_dims && batch_dims < indices.rank() && used <= x.rank(),
          "indices of shape {} do not fit {}", to_string(indices.shape()), to_string(x.type()));
  return chain(part(indices.shape(), 0, indices.rank() - 1), part(x.shape(), used, x.rank()));
}

Types infer_gather_nd(const Node& node) {
  return {{node.input(0).dtype(),
           addressed_shape(node.input(0), node.input(1), node.attrs.integer("batch_dims"))}};
}

Tensor evaluate_gather_nd(const Evaluation& call) {
  const Ints& shape = call.inputs[0].shape();
  const Ints& index_shape = call.inputs[1].shape();
  const int64_t batch_dims = call.attrs.integer("batch_dims");
  const int64_t depth = index_shape.back();
  const int64_t last = std::ssize(index_shape) - 1;
  const int64_t per_batch = element_count(part(index_shape, batch_dims, last));
  const int64_t batches = element_count(part(shape, 0, batch_dims));
  const Ints indices = call.inputs[1].ints();
  Ints rows;
  for (const int64_t i : axis_range(0, element_count(part(index_shape, 0, last)))) {
    int64_t row = checked_index(i / per_batch, batches);
    for (int64_t level = 0; level < depth; ++level) {
      const int64_t size = shape[batch_dims + level];
      row = row * size + checked_index(indices[i * depth + level], size);
    }
    rows.push_back(row);
  }
  return read_rows(call.inputs[0], count_from(shape, batch_dims + depth), rows, call.shape);
}

Types infer_scatter_nd(const Node& node) {
  const Dims expected = addressed_shape(node.input(0), node.input(1), 0);
  require(std::ranges::equal(expected, node.input(2).shape(), std::not_fn(never_equal)),
          "updates have shape {}, not {}", to_string(node.input(2).shape()), to_string(expected));
  return {node.input(0).type()};
}

Types infer_nonzero(const Node& node) {
  require(node.input(0).dtype() == DType::kBool, "a mask is not boolean");
  return {{DType::kI64, {node.attrs.dims("count").front(), node.input(0).rank()}}};
}

Value simplify_nonzero(Builder& b, const Node& node) {
  const Tensor* mask = node.input(0).constant();
  if (mask == nullptr) return {};
  const Ints strides = strides_of(mask->shape());
  const Ints flags = mask->ints();
  Ints places;
  int64_t count = 0;
  for (int64_t i = 0; i < std::ssize(flags); ++i) {
    if (flags[i] == 0) continue;
    ++count;
    for (size_t axis = 0; axis < strides.size(); ++axis) {
      places.push_back(i / strides[axis] % mask->shape()[axis]);
    }
  }
  return b.constant(Tensor::of_ints(DType::kI64, {count, std::ssize(strides)}, places));
}

}  // namespace

void define_indexing_ops(OpTable& table) {
  table[Op::kGather] = {.name = "gather", .infer = infer_gather, .evaluate = evaluate_gather};
  table[Op::kGatherElements] = {.name = "gather_elements",
                                .infer = infer_gather_elements,
                                .evaluate = evaluate_gather_elements};
  table[Op::kGatherNd] = {
      .name = "gather_nd", .infer = infer_gather_nd, .evaluate = evaluate_gather_nd};
  for (const Op op : {Op::kGather, Op::kGatherElements, Op::kGatherNd}) {
    table[op].role = Role::kMoves;
    table[op].data_inputs = 0b1;
  }
  table[Op::kScatterNd] = {.name = "scatter_nd", .infer = infer_scatter_nd, .data_inputs = 0b101};
  table[Op::kNonZero] = {.name = "nonzero", .infer = infer_nonzero, .simplify = simplify_nonzero};
}

}  // namespace tensorferry

// Ops that read or write at indices, or find them.
#include "ir/families/indexing.h"
#include "ir/axes.h"
#include "ir/constants/strided.h"
#include "ir/op_info.h"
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
  const int64_t axis = node.as<AxisAttrs>().axis;
  return {{x.dtype(), chain(part(x.shape(), 0, axis), node.input(1).shape(),
                            part(x.shape(), axis + 1, x.rank()))}};
}

Tensor evaluate_gather(const Evaluation& call) {
  const Ints& shape = call.inputs[0].shape();
  const int64_t axis = call.attrs.as<AxisAttrs>().axis;
  const Ints indices = call.inputs[1].ints();
  Ints rows;
  for (const int64_t outer : axis_range(0, element_count(part(shape, 0, axis)))) {
    for (const int64_t index : indices) {
      rows.push_back(outer * shape[axis] + checked_index(index, shape[axis]));
    }
  }
  return read_rows(call.inputs[0], count_from(shape, axis + 1), rows, call.shape);
}

Value simplify_gather(Builder& b, const Node& node) {
  const Value x = node.input(0);
  const Tensor* indices = node.input(1).constant();
  const bool takes_all = indices != nullptr &&
                         x.dim(node.as<AxisAttrs>().axis) == indices->size() &&
                         indices->ints() == axis_range(0, indices->size());
  return takes_all ? b.reshape(x, node.type().shape) : Value();
}

Types infer_gather_elements(const Node& node) {
  require(node.input(0).rank() == node.input(1).rank(), "data and indices differ in rank");
  return {{node.input(0).dtype(), node.input(1).shape()}};
}

Tensor evaluate_gather_elements(const Evaluation& call) {
  const Ints& shape = call.inputs[0].shape();
  const Ints from = strides_of(shape);
  const Ints to = strides_of(call.shape);
  const int64_t picked = call.attrs.as<AxisAttrs>().axis;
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

Values decompose_gather_elements(Builder& b, const Node& node) {
  const Value x = node.input(0);
  const Value indices = node.input(1);
  Value places = b.scalar(DType::kI64, 0);
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const bool is_picked = axis == node.as<AxisAttrs>().axis;
    places = places * x.dim(axis) + (is_picked ? indices : places_along(b, indices.shape(), axis));
  }
  return {b.gather(b.flatten(x), places, 0)};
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
           addressed_shape(node.input(0), node.input(1), node.as<GatherNdAttrs>().batch_dims)}};
}

/// The number of each slice that `indices` address in a tensor of `shape`.
Ints addressed_rows(const Ints& shape, const Tensor& indices, int64_t batch_dims) {
  const int64_t depth = indices.shape().back();
  const int64_t last = std::ssize(indices.shape()) - 1;
  const int64_t per_batch = element_count(part(indices.shape(), batch_dims, last));
  const int64_t batches = element_count(part(shape, 0, batch_dims));
  const Ints coordinates = indices.ints();
  Ints rows;
  for (const int64_t i : axis_range(0, element_count(part(indices.shape(), 0, last)))) {
    int64_t row = checked_index(i / per_batch, batches);
    for (int64_t level = 0; level < depth; ++level) {
      const int64_t size = shape[batch_dims + level];
      row = row * size + checked_index(coordinates[i * depth + level], size);
    }
    rows.push_back(row);
  }
  return rows;
}

Tensor evaluate_gather_nd(const Evaluation& call) {
  const Tensor& x = call.inputs[0];
  const Tensor& indices = call.inputs[1];
  const int64_t batch_dims = call.attrs.as<GatherNdAttrs>().batch_dims;
  return read_rows(x, count_from(x.shape(), batch_dims + indices.shape().back()),
                   addressed_rows(x.shape(), indices, batch_dims), call.shape);
}

Values decompose_gather_nd(Builder& b, const Node& node) {
  const Value x = node.input(0);
  const int64_t batch_dims = node.as<GatherNdAttrs>().batch_dims;
  const int64_t used = batch_dims + node.input(1).dim(-1).value();
  const Dims addressed = part(x.shape(), batch_dims, used);
  Value rows = ravel(b, node.input(1), addressed);
  const Dims batch = part(rows.shape(), 0, batch_dims);
  const Value starts = b.iota(product(batch)) * product(addressed);
  rows = rows + b.reshape(starts, chain(batch, Dims(rows.rank() - batch_dims, 1)));
  return {b.gather(b.reshape_axes(x, 0, used, {product(part(x.shape(), 0, used))}), rows, 0)};
}

Types infer_scatter_nd(const Node& node) {
  const Dims expected = addressed_shape(node.input(0), node.input(1), 0);
  require(std::ranges::equal(expected, node.input(2).shape(), std::not_fn(never_equal)),
          "updates have shape {}, not {}", to_string(node.input(2).shape()), to_string(expected));
  return {node.input(0).type()};
}

template <typename Number>
Number combined(Combine combine, Number old, Number update) {
  using std::max;
  using std::min;
  // Integers wrap round, which is defined only for unsigned ones.
  using Wide = std::conditional_t<std::is_integral_v<Number>, uint64_t, Number>;
  if (combine == Combine::kAdd) return Number(Wide(old) + Wide(update));
  if (combine == Combine::kMul) return Number(Wide(old) * Wide(update));
  if (combine == Combine::kMin) return min(update, old);
  return combine == Combine::kMax ? max(update, old) : update;
}

template <typename Number>
std::vector<Number> scattered(std::vector<Number> x, const Ints& shape, const Tensor& indices,
                              const std::vector<Number>& updates, Combine combine) {
  const int64_t width = count_from(shape, indices.shape().back());
  auto update = updates.begin();
  for (const int64_t row : addressed_rows(shape, indices, 0)) {
    for (Number& old : std::span(x).subspan(row * width, width)) {
      old = combined(combine, old, *update++);
    }
  }
  return x;
}

Tensor evaluate_scatter_nd(const Evaluation& call) {
  const auto run = [&](auto elements_of) {
    return scattered((call.inputs[0].*elements_of)(), call.shape, call.inputs[1],
                     (call.inputs[2].*elements_of)(), call.attrs.as<ScatterAttrs>().combine);
  };
  return is_float(call.dtype) ? Tensor::of_reals(call.dtype, call.shape, run(&Tensor::reals))
                              : Tensor::of_ints(call.dtype, call.shape, run(&Tensor::ints));
}

/// Shapes are edited by scatters too, and must stay symbolic.
Value simplify_scatter_nd(Builder& b, const Node& node) {
  const Value x = node.input(0);
  const Value updates = node.input(2);
  if (updates.size() == 0) return x;
  const Tensor* indices = node.input(1).constant();
  if (indices == nullptr || !(x.is(Op::kDims) || updates.is(Op::kDims))) return {};
  const auto old_elements = known_dims(x);
  const auto new_elements = known_dims(updates);
  if (!old_elements || !new_elements) return {};
  const Ints shape = to_ints(x.shape());
  return b.dims(
      x.dtype(), shape,
      scattered(*old_elements, shape, *indices, *new_elements, node.as<ScatterAttrs>().combine));
}

/// Sorts the updates by row and scans each run of equal rows, so that the last update of a run
/// holds its total and may simply replace what is there.
Values decompose_scatter_nd(Builder& b, const Node& node) {
  require(node.as<ScatterAttrs>().combine != Combine::kReplace, "the target cannot scatter {}",
          name_of(node.type().dtype));
  if (const Value summed = scatter_by_gathering(b, node)) return {summed};
  const Op op = combining_op(node.as<ScatterAttrs>().combine, node.type().dtype);
  const RowScatter scatter = as_row_scatter(b, node);
  const Value order = stable_order(b, scatter.rows);
  const Value rows = b.gather(scatter.rows, order, 0);
  const Dim count = rows.dim(0);
  const Dims column = chain({count}, Dims(scatter.x.rank() - 1, 1));
  const auto join_earlier = [&](Value step, const Values& state) -> Values {
    const Value totals = state.front();
    const Value earlier = b.max(b.iota(count) - step, 0);
    const Value in_run =
        b.less_equal(step, b.iota(count)) & b.equal(b.gather(rows, earlier, 0), rows);
    const Value joined = b.apply(op, b.gather(totals, earlier, 0), totals);
    return {b.select(b.reshape(in_run, column), joined, totals)};
  };
  const Value totals =
      for_doubling_steps(b, count, {b.gather(scatter.updates, order, 0)}, join_earlier).front();
  const Value results = b.apply(op, b.gather(scatter.x, rows, 0), totals);
  const Value replaced = b.make(node.op, {scatter.x, b.unsqueeze(rows, -1), results},
                                node.attrs.with(&ScatterAttrs::combine, Combine::kReplace));
  return {b.reshape(replaced, node.type().shape)};
}

Types infer_unique(const Node& node) {
  const Value x = node.input(0);
  require(x.rank() == 1 || x.rank() == 2, "{} is not a list of elements", to_string(x.type()));
  const Type per_group{DType::kI64, {node.as<CountAttrs>().count}};
  return {per_group, {DType::kI64, {x.dim(0)}}, per_group};
}

Types infer_nonzero(const Node& node) {
  require(node.input(0).dtype() == DType::kBool, "a mask is not boolean");
  return {{DType::kI64, {node.as<CountAttrs>().count, node.input(0).rank()}}};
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
  using enum Trait;
  table.define<AxisAttrs>(Op::kGather, "gather(x, indices: int)", kMovesData,
                          "NumPy's take along `axis`.",
                          {infer_gather, evaluate_gather, simplify_gather});
  table.define<AxisAttrs>(Op::kGatherElements, "gather_elements(x, indices: int64)", kMovesData,
                          "NumPy's take_along_axis, without broadcasting.",
                          {.infer = infer_gather_elements,
                           .evaluate = evaluate_gather_elements,
                           .decompose = decompose_gather_elements});
  table.define<GatherNdAttrs>(
      Op::kGatherNd, "gather_nd(x, indices: int64)", kMovesData,
      "The slices of x whose coordinates lie along the last axis of the indices. The first "
      "`batch_dims` axes of the two go together.",
      {.infer = infer_gather_nd, .evaluate = evaluate_gather_nd, .decompose = decompose_gather_nd});
  table.define<ScatterAttrs>(
      Op::kScatterNd, "scatter_nd(x, indices: int64, updates)", kNone,
      "x, with the updates joined in order into the slices that gather_nd would read. So the last "
      "replacement wins.",
      {infer_scatter_nd, evaluate_scatter_nd, simplify_scatter_nd, decompose_scatter_nd});
  table.define<CountAttrs>(
      Op::kUnique, "unique(x) -> first, group_of, size", kOrdersData | kDefinesSizes,
      "Groups equal elements or rows, by first appearance: where each of the `count` groups "
      "begins, each element's group, and the sizes. No NaN equals another.",
      {infer_unique});
  table.define<CountAttrs>(
      Op::kNonZero, "nonzero(mask)", kDefinesSizes,
      "int64[`count`, rank]: the places of the true elements, in row-major order.",
      {.infer = infer_nonzero, .simplify = simplify_nonzero});
}

}  // namespace tensorferry

#include "import/keras/functions/arrays.h"

#include <algorithm>
#include <cmath>

#include "import/keras/images.h"
#include "import/lowering/eigensystems.h"
#include "import/lowering/indexing.h"
#include "ir/axes.h"

namespace tensorferry::keras {
namespace {

Value sum_keeping(Builder& b, Value x, const Ints& axes) {
  return b.reduce(Op::kReduceSum, x, axes, true);
}

Ints from_the_front(Ints axes, int64_t rank) {
  for (int64_t& axis : axes) axis = normalize_axis(axis, rank);
  return axes;
}

}  // namespace

Along along(Builder& b, Value x, const Parameter& axis) {
  if (axis.is_none()) return {b.flatten(x), 0};
  return {x, normalize_axis(axis.integer(), x.rank())};
}

Value drop_reduced(Builder& b, Value x, const Ints& axes, bool keep_dims) {
  return keep_dims ? x : b.squeeze(x, axes);
}

Value log_sum_exp(Builder& b, Value x, const Ints& axes) {
  const Value highest = b.reduce(Op::kReduceMax, x, axes, true);
  const Value shift = b.select(b.less(b.apply(Op::kAbs, highest), HUGE_VAL), highest, 0);
  return b.apply(Op::kLog, sum_keeping(b, b.apply(Op::kExp, x - shift), axes)) + shift;
}

Value vector_norm(Builder& b, Value x, const Parameter& order, const Ints& axes) {
  const bool is_named = order.is_text() && (order.text() == "fro" || order.text() == "euclidean");
  const double power = order.is_none() || is_named ? 2 : order.real();
  if (power == 2) return b.apply(Op::kSqrt, sum_keeping(b, x * x, axes));
  if (power == 0) return sum_keeping(b, b.cast(b.not_equal(x, 0), x.dtype()), axes);
  const Value magnitudes = b.apply(Op::kAbs, x);
  if (power == 1) return sum_keeping(b, magnitudes, axes);
  if (std::isinf(power)) {
    return b.reduce(power > 0 ? Op::kReduceMax : Op::kReduceMin, magnitudes, axes, true);
  }
  return b.apply(Op::kPow, sum_keeping(b, b.apply(Op::kPow, magnitudes, power), axes), 1 / power);
}

Value matrix_norm(Builder& b, Value x, const Parameter& order, int64_t rows, int64_t columns) {
  if (order.is_none() || (order.is_text() && order.text() != "nuc")) {
    return vector_norm(b, x, order, {rows, columns});
  }
  if (order.is_text() || std::abs(order.real()) == 2) {
    const Ints plane = from_the_front({rows, columns}, x.rank());
    const Ints batch = other_axes(plane, x.rank());
    const Value s = lowering::svd(b, b.transpose(x, chain(batch, plane)), false).s;
    const Op op = order.is_text()    ? Op::kReduceSum
                  : order.real() > 0 ? Op::kReduceMax
                                     : Op::kReduceMin;
    Dims shape = x.shape();
    for (const int64_t axis : plane) shape[axis] = 1;
    return b.reshape(b.reduce(op, s, {-1}), shape);
  }
  require(std::abs(order.real()) == 1 || std::isinf(order.real()),
          "a matrix has no norm of order {}", order.real());
  if (std::isinf(order.real())) std::swap(rows, columns);
  return b.reduce(order.real() > 0 ? Op::kReduceMax : Op::kReduceMin,
                  sum_keeping(b, b.apply(Op::kAbs, x), {rows}), {columns}, true);
}

Values sort_along(Builder& b, const Along& line, bool descending) {
  const auto& [x, axis] = line;
  const Value keys = x.dtype() == DType::kBool ? b.cast(x, DType::kI32) : x;
  const Values sorted = b.top_k(b.move_axis(keys, axis, -1), x.dim(axis), descending);
  return {b.move_axis(b.cast(sorted[0], x.dtype()), -1, axis),
          b.move_axis(b.cast(sorted[1], DType::kI32), -1, axis)};
}

Value tensordot(Builder& b, Value x, Value y, const Ints& x_axes, const Ints& y_axes) {
  const Ints x_summed = from_the_front(x_axes, x.rank());
  const Ints y_summed = from_the_front(y_axes, y.rank());
  const Ints x_free = other_axes(x_summed, x.rank());
  const Ints y_free = other_axes(y_summed, y.rank());
  const Dims rows = pick(x.shape(), x_free);
  const Dims columns = pick(y.shape(), y_free);
  const Value left = b.reshape(b.transpose(x, chain(x_free, x_summed)),
                               {product(rows), product(pick(x.shape(), x_summed))});
  const Value right = b.reshape(b.transpose(y, chain(y_summed, y_free)),
                                {product(pick(y.shape(), y_summed)), product(columns)});
  return b.reshape(b.matmul(left, right), chain(rows, columns));
}

Value tensordot(Builder& b, Value x, Value y, const Parameter& axes) {
  if (!axes.is_list()) {
    const int64_t count = axes.integer();
    require(0 <= count && count <= std::min(x.rank(), y.rank()), "it cannot sum over {} axes",
            count);
    return tensordot(b, x, y, axis_range(-count, 0), axis_range(0, count));
  }
  const Parameters pair = axes.items();
  require(pair.size() == 2, "its axes are no pair");
  return tensordot(b, x, y, pair[0].integers(), pair[1].integers());
}

Value repeat_elements(Builder& b, const Along& line, const Parameter& repeats) {
  const Value counts = b.flatten(repeats.as(DType::kI64));
  if (counts.size() == 1) return repeat_elements(b, line.x, line.axis, repeats.size());
  const Dim total = b.dims_of(b.reduce(Op::kReduceSum, counts, {0}), {.lower = 0}).front();
  const Value ends = b.cumsum(b.assume(counts, {line.x.dim(line.axis)}), 0);
  const Value sources =
      lowering::count_before(b, b.unsqueeze(ends, 0), b.unsqueeze(b.iota(total), 0), true);
  return b.gather(line.x, b.flatten(sources), line.axis);
}

std::pair<Value, Value> neighbours(Builder& b, Value x, int64_t axis) {
  const Dim count = max(x.dim(axis) - 1, 0);
  return {b.slice_axis(x, axis, 0, count), b.slice_axis(x, axis, x.dim(axis) - count, count)};
}

Value differences(Builder& b, Value x, int64_t axis) {
  const auto [earlier, later] = neighbours(b, x, axis);
  return x.dtype() == DType::kBool ? b.apply(Op::kXor, later, earlier) : later - earlier;
}

Value with_axes_swapped(Builder& b, Value x, int64_t first, int64_t second) {
  Ints order = axis_range(0, x.rank());
  std::swap(order[normalize_axis(first, x.rank())], order[normalize_axis(second, x.rank())]);
  return b.transpose(x, order);
}

Value quarter_turns(Builder& b, Value x, int64_t count, int64_t rows, int64_t columns) {
  const int64_t turns = floor_mod(count, 4).value();
  if (turns % 2 == 0) return turns == 0 ? x : b.reverse(x, {rows, columns});
  return with_axes_swapped(b, b.reverse(x, {turns == 1 ? columns : rows}), rows, columns);
}

Values mesh_grid(Builder& b, const Values& vectors, const Parameter& indexing) {
  require(indexing.text() == "xy" || indexing.text() == "ij", "there is no indexing '{}'",
          indexing.text());
  Ints axes = axis_range(0, std::ssize(vectors));
  if (indexing.text() == "xy" && axes.size() > 1) std::swap(axes[0], axes[1]);
  Dims shape;
  for (const int64_t axis : axes) shape.push_back(vectors[axis].size());
  Values grids;
  for (size_t i = 0; i < vectors.size(); ++i) {
    Dims own(shape.size(), 1);
    own[axes[i]] = vectors[i].size();
    grids.push_back(b.broadcast_to(b.reshape(vectors[i], own), shape));
  }
  return grids;
}

Value evenly_spaced(Builder& b, Value start, Value stop, Dim count, int64_t axis) {
  const Dim last = max(count - 1, 1);
  const Value step = b.unsqueeze((stop - start) / last, -1);
  const Value points = b.unsqueeze(start, -1) + step * b.iota(count, start.dtype());
  return b.move_axis(b.select(b.equal(b.iota(count), last), b.unsqueeze(stop, -1), points), -1,
                     axis);
}

Value identity_matrix(Builder& b, DType dtype, Dim rows, Dim columns) {
  return b.cast(b.equal(b.unsqueeze(b.iota(rows), 1), b.iota(columns)), dtype);
}

Value logarithm(Builder& b, Value x, double base) { return b.apply(Op::kLog, x) / std::log(base); }

Value sigmoid_cross_entropy(Builder& b, Value labels, Value logits) {
  return b.apply(Op::kRelu, logits) - logits * labels +
         b.apply(Op::kSoftplus, -b.apply(Op::kAbs, logits));
}

Value softmax_cross_entropy(Builder& b, Value labels, Value logits, int64_t axis) {
  return -b.reduce(Op::kReduceSum, labels * b.softmax(logits, axis, Op::kLogSoftmax), {axis});
}

}  // namespace tensorferry::keras

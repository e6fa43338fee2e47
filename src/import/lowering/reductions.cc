#include "import/lowering/reductions.h"

#include "import/lowering/arithmetic.h"
#include "import/lowering/shapes.h"
#include "ir/axes.h"
#include "ir/extremes.h"
#include "ir/families/indexing.h"
#include "support/errors.h"

namespace tensorferry::lowering {
namespace {

/// Each axis of size n becomes two, [n, 1] if it stays and [1, n] if it goes, so that the axes to
/// reduce are the odd ones whatever the run brings.
Value reduce_run_time_axes(Builder& b, Op op, Value x, Value axes, bool keep_dims) {
  const Value positions = b.apply(Op::kFloorMod, b.cast(b.flatten(axes), DType::kI64), x.rank());
  const Value goes =
      b.reduce(Op::kReduceMax, b.equal(b.unsqueeze(positions, 1), b.iota(x.rank())), {0});
  const Value shape = b.vector(x.shape());
  const Dims kept = b.dims_of(b.select(goes, 1, shape), {.lower = 0});
  const Dims reduced = b.dims_of(b.select(goes, shape, 1), {.lower = 0});
  Dims pairs;
  Ints odd_axes;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    pairs = chain(pairs, {kept[axis], reduced[axis]});
    odd_axes.push_back(2 * axis + 1);
  }
  const Value result = b.reduce(op, b.reshape(x, pairs), odd_axes);
  if (keep_dims) return result;
  const Value staying = b.top_k(b.cast(~goes, DType::kI32), x.rank() - axes.size())[1];
  return b.reshape(result, b.dims_of(b.gather(shape, staying, 0), {.lower = 0}));
}

Value neutral_value(Builder& b, DType dtype, Combine combine) {
  if (combine == Combine::kAdd || combine == Combine::kMul) {
    return b.scalar(dtype, combine == Combine::kMul ? 1 : 0);
  }
  return extreme_value(b, dtype, combine == Combine::kMin);
}

/// How many of the `ids` name each row of `totals`, lined up with those.
Value segment_sizes(Builder& b, Value totals, Value ids) {
  const Dim count = totals.dim(0);
  return b.reshape(count_occurrences(b, ids, count), chain({count}, Dims(totals.rank() - 1, 1)));
}

Value sum_near_channels(Builder& b, Value x, int64_t radius) {
  const Dim channels = x.dim(-1);
  radius = std::min(radius, std::max<int64_t>(channels.bounds().upper, 1) - 1);
  const Value padded = b.pad_axis(x, -1, radius, radius);
  Value total = b.slice_axis(padded, -1, 0, channels);
  for (int64_t shift = 1; shift <= 2 * radius; ++shift) {
    total = total + b.slice_axis(padded, -1, shift, channels);
  }
  return total;
}

Value local_energy(Builder& b, Value x, const LocalResponse& settings) {
  return sum_near_channels(b, x * x, settings.radius) * settings.alpha + settings.bias;
}

}  // namespace

Value reduce(Builder& b, Op op, Value x, Value axes, bool keep_dims) {
  if (axes.constant() != nullptr) return b.reduce(op, x, axes.constant()->ints(), keep_dims);
  if (x.rank() == 0 || axes.size() == x.rank()) {
    return b.reduce(op, x, axis_range(0, x.rank()), keep_dims);
  }
  if (!keep_dims && !axes.size().is_constant()) throw unknown_rank_of_reduction();
  return reduce_run_time_axes(b, op, x, axes, keep_dims);
}

Refusal unknown_rank_of_reduction() {
  return Refusal("the rank of the result is not known, as the number of axes is not",
                 "fix the number of axes with --shape, or reduce with keepdims=True");
}

Value arg_extreme(Builder& b, Op op, Value x, Dim along) {
  const auto places = [&](int64_t axis) { return Values{b.reduce(op, x, {axis})}; };
  const auto has_elements = [&](int64_t axis) { return x.dim(axis) != 0; };
  return along_axis(b, along, x.rank(), places, has_elements).front();
}

Value cumsum(Builder& b, Value x, Dim along, bool exclusive, bool reverse) {
  const auto sums = [&](int64_t axis) { return Values{b.cumsum(x, axis, exclusive, reverse)}; };
  return along_axis(b, along, x.rank(), sums).front();
}

Value normalize_locally(Builder& b, Value given, const LocalResponse& settings) {
  const Value x = widened(b, given);
  return b.cast(x * b.apply(Op::kPow, local_energy(b, x, settings), -settings.beta), given.dtype());
}

Value local_response_gradient(Builder& b, Value given, Value y, Value dy,
                              const LocalResponse& settings) {
  const Value x = widened(b, given);
  const Value energy = local_energy(b, x, settings);
  const Value shared =
      sum_near_channels(b, widened(b, dy) * widened(b, y) / energy, settings.radius);
  const Value direct = widened(b, dy) * b.apply(Op::kPow, energy, -settings.beta);
  return b.cast(direct - x * shared * (2 * settings.alpha * settings.beta), given.dtype());
}

Value reduce_segments(Builder& b, Value data, Value ids, Dim count, Combine combine, Scale scale) {
  require(data.rank() > 0, "a scalar has no rows");
  const DType dtype = data.dtype();
  const Dims shape = chain({count}, part(data.shape(), 1, data.rank()));
  const Value totals =
      scatter_rows(b, b.broadcast_to(neutral_value(b, dtype, combine), shape), ids, data, combine);
  if (combine == Combine::kMin || combine == Combine::kMax) {
    return b.select(b.equal(segment_sizes(b, totals, ids), 0), 0, totals);
  }
  return scaled_by_size(b, totals, ids, scale);
}

Value scaled_by_size(Builder& b, Value totals, Value ids, Scale scale) {
  if (scale == Scale::kNone) return totals;
  const Value divisor = b.cast(b.max(segment_sizes(b, totals, ids), 1), totals.dtype());
  return totals / (scale == Scale::kMean ? divisor : b.apply(Op::kSqrt, divisor));
}

Dim segment_count(Builder& b, Value ids) {
  require(ids.rank() == 1, "the segment ids are {}, not a vector", to_string(ids.type()));
  const Value last = b.take(b.pad_axis(ids, 0, 1, 0, -1), 0, ids.dim(0));
  return b.dims_of(last + 1, {.lower = 0}).front();
}

Value reduce_unsorted_segments(Builder& b, Value data, Value ids, Dim count, Combine combine) {
  const DType dtype = data.dtype();
  Value start = neutral_value(b, dtype, combine);
  if (combine == Combine::kMax) start = lowest_finite_value(b, dtype);
  if (combine == Combine::kMin && is_float(dtype)) start = -lowest_finite_value(b, dtype);
  const Dims shape = chain({count}, part(data.shape(), ids.rank(), data.rank()));
  return scatter_valid_rows(b, b.broadcast_to(start, shape), ids, b.less_equal(0, ids), data,
                            combine);
}

}  // namespace tensorferry::lowering

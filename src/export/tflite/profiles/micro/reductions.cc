// Ops that work along axes. Micro's kernels for them take no int32, and some are missing.
#include <cmath>
#include <limits>

#include "export/tflite/profiles/fixed_forms.h"
#include "export/tflite/profiles/micro/parts.h"
#include "export/tflite/rules.h"
#include "ir/axes.h"
#include "ir/extremes.h"
#include "ir/families/guarded.h"
#include "ir/families/recurrent.h"

namespace tensorferry::tflite::micro {
namespace {

/// MUL gives the largest float for infinity, and the next factor could make that an ordinary one.
Value unclamped_product(Builder& b, Value x, Value y) {
  const double largest = std::numeric_limits<float>::max();
  const Value clamped = make_guarded(b, Op::kMul, {x, y}).front();
  return b.select(b.equal(clamped, largest), HUGE_VAL,
                  b.select(b.equal(clamped, -largest), -HUGE_VAL, clamped));
}

Value join(Builder& b, Op reduction, Value x, Value y) {
  if (reduction == Op::kReduceProd) return is_float(x.dtype()) ? unclamped_product(b, x, y) : x * y;
  if (reduction == Op::kReduceSum) return x + y;
  return reduction == Op::kReduceMin ? b.min(x, y) : b.max(x, y);
}

/// Joins one half of the elements with the other, until one is left.
Values reduce_by_halves(Builder& b, const Node& node) {
  Value x = node.input(0);
  if (is_float(x.dtype()) && node.op != Op::kReduceProd) return {};
  for (const int64_t axis : node.as<AxesAttrs>().axes) {
    for (int64_t size = x.dim(axis).value(); size > 1; size -= size / 2) {
      const int64_t half = size / 2;
      const Value joined =
          join(b, node.op, b.slice_axis(x, axis, 0, half), b.slice_axis(x, axis, half, half));
      x = size % 2 == 0 ? joined : b.concat({joined, b.slice_axis(x, axis, size - 1, 1)}, axis);
    }
  }
  return {x};
}

/// The place of the first true element along `axis`, which is kept.
Value first_true(Builder& b, Value mask, int64_t axis) {
  return b.reduce(Op::kArgMax, b.cast(mask, DType::kF32), {axis}, true);
}

Values find_extreme_integer(Builder& b, const Node& node) {
  const Value x = node.input(0);
  if (x.dtype() != DType::kI32) return {};
  const Ints& axes = node.as<AxesAttrs>().axes;
  const Value extreme =
      b.reduce(node.op == Op::kArgMax ? Op::kReduceMax : Op::kReduceMin, x, axes, true);
  return {first_true(b, b.equal(x, extreme), axes.front())};
}

/// A loop that picks the best of those that are left. NaN counts as infinity.
Values top_k_by_selection(Builder& b, const Node& node) {
  const auto [k, largest] = node.as<TopKAttrs>();
  const Dim count = node.input(0).dim(-1);
  const Dim rows = product(part(node.type().shape, 0, node.input(0).rank() - 1));
  const Dims& shape = node.type().shape;
  if (rows * k == 0) return {b.full(node.type().dtype, shape, 0), b.full(DType::kI64, shape, 0)};
  const Value x = b.reshape(node.input(0), {rows, count});
  const Value keys = is_float(x.dtype()) ? b.select(b.equal(x, x), x, HUGE_VAL) : x;
  const auto pick_next = [&, is_largest = largest](Value turn, const Values& now) -> Values {
    const Value is_left = now[0];
    const Value left = b.select(is_left, keys, extreme_value(b, x.dtype(), !is_largest));
    const Value some_best =
        make_guarded(b, is_largest ? Op::kArgMax : Op::kArgMin, {left}, AxesAttrs{.axes = {1}})
            .front();
    // Those that are taken may look as good as the worst that are left.
    const Value place =
        first_true(b, is_left & b.equal(left, b.gather_elements(left, some_best, 1)), 1);
    return {is_left & b.not_equal(b.iota(count), place),
            with_row(b, now[1], turn, b.cast(b.flatten(place), DType::kI32))};
  };
  const Value picked =
      b.for_loop(k, {b.full(DType::kBool, {rows, count}, 1), b.full(DType::kI32, {k, rows}, 0)},
                 pick_next)
          .back();
  // The bounds change nothing, but let what is computed from the places be narrowed too.
  const Value places = b.cast(b.clamp(b.transpose(picked, {1, 0}), 0, count - 1), DType::kI64);
  return {b.reshape(b.gather_elements(x, places, 1), shape), b.reshape(places, shape)};
}

}  // namespace

void add_reduction_forms(Restrictions& restrictions) {
  const auto for_integers_too = [&](Op op, auto adapt) {
    restrictions[op].dtypes |= kNarrowNumbers;
    restrictions[op].adapt = adapt;
  };
  for (const Op op : {Op::kReduceSum, Op::kReduceProd, Op::kReduceMin, Op::kReduceMax}) {
    for_integers_too(op, reduce_by_halves);
  }
  for_integers_too(Op::kArgMin, find_extreme_integer);
  for_integers_too(Op::kArgMax, find_extreme_integer);
  for_integers_too(Op::kCumSum, add_up_integers);
  for_integers_too(Op::kTopK, top_k_by_selection);
}

}  // namespace tensorferry::tflite::micro

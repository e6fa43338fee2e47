// Operations that reduce axes, or run along one. Those named "Nan..." pass over NaN.
#include <cmath>
#include <limits>

#include "import/keras/functions/arrays.h"
#include "import/keras/functions/invocation.h"
#include "import/keras/normalization.h"
#include "import/keras/ops/promotion.h"
#include "import/lowering/arithmetic.h"
#include "ir/arithmetic.h"
#include "ir/axes.h"

namespace tensorferry::keras {
namespace {

/// It keeps the axes.
using Reducer = Value (*)(Builder&, Value, const Ints& axes);

Value reduce_with(Builder& b, const Invocation& call, Reducer reducer) {
  const Value x = call.input();
  const Ints axes = call["axis"].axes_of(x);
  return drop_reduced(b, reducer(b, x, axes), axes, call["keepdims"].flag());
}

Implementation reduction(Reducer reducer) {
  return [=](Builder& b, const Invocation& call) { return reduce_with(b, call, reducer); };
}

template <Op kOp>
Value plainly(Builder& b, Value x, const Ints& axes) {
  return b.reduce(kOp, x, axes, true);
}

template <Op kOp>
Value of_truths(Builder& b, Value x, const Ints& axes) {
  return plainly<kOp>(b, b.cast(x, DType::kBool), axes);
}

template <Op kOp>
Value accumulated(Builder& b, Value x, const Ints& axes) {
  return plainly<kOp>(b, to_accumulator(b, x), axes);
}

Value mean(Builder& b, Value x, const Ints& axes) { return mean_over(b, to_float(b, x), axes); }

Value variance(Builder& b, Value x, const Ints& axes) {
  const Value real = to_float(b, x);
  return b.cast(variance_over(b, lowering::widened(b, real), axes), real.dtype());
}

template <Reducer kVariance>
Value deviation(Builder& b, Value x, const Ints& axes) {
  return b.apply(Op::kSqrt, kVariance(b, x, axes));
}

Value peak_to_peak(Builder& b, Value x, const Ints& axes) {
  const Value highest = plainly<Op::kReduceMax>(b, x, axes);
  return highest - plainly<Op::kReduceMin>(b, x, axes);
}

Value count_nonzero(Builder& b, Value x, const Ints& axes) {
  return accumulated<Op::kReduceSum>(b, b.cast(x, DType::kBool), axes);
}

Value log_of_exponentials(Builder& b, Value x, const Ints& axes) {
  return log_sum_exp(b, to_float(b, x), axes);
}

Value without_nan(Builder& b, Value x, double stand_in) {
  return is_float(x.dtype()) ? b.select(b.apply(Op::kIsNan, x), stand_in, x) : x;
}

template <Op kOp>
Value accumulated_numbers(Builder& b, Value x, const Ints& axes) {
  return accumulated<kOp>(b, without_nan(b, x, kOp == Op::kReduceProd ? 1 : 0), axes);
}

Value are_all_nan(Builder& b, Value x, const Ints& axes) {
  return plainly<Op::kReduceMin>(b, b.apply(Op::kIsNan, x), axes);
}

template <Op kOp>
Value extreme_number(Builder& b, Value x, const Ints& axes) {
  const Value extreme =
      plainly<kOp>(b, without_nan(b, x, kOp == Op::kReduceMin ? HUGE_VAL : -HUGE_VAL), axes);
  return is_float(x.dtype()) ? b.select(are_all_nan(b, x, axes), NAN, extreme) : extreme;
}

/// The mean of the `terms` at which `x` is not NaN.
Value mean_where_number(Builder& b, Value terms, Value x, const Ints& axes) {
  const Value counts = ~b.apply(Op::kIsNan, x);
  const Value total = plainly<Op::kReduceSum>(b, b.select(counts, terms, 0), axes);
  return total / plainly<Op::kReduceSum>(b, b.cast(counts, x.dtype()), axes);
}

Value mean_of_numbers(Builder& b, Value x, const Ints& axes) {
  return mean_where_number(b, to_float(b, x), to_float(b, x), axes);
}

Value variance_of_numbers(Builder& b, Value x, const Ints& axes) {
  const Value centred = to_float(b, x) - mean_of_numbers(b, x, axes);
  return mean_where_number(b, centred * centred, to_float(b, x), axes);
}

/// `op` is kArgMin or kArgMax. The axes are one, or all.
template <Op kOp>
Value place_of_extreme(Builder& b, Value x, const Ints& axes) {
  x = lowering::widened(b, to_number(b, x));
  // Keras puts -0.0 below 0.0.
  if (is_float(x.dtype()) && !x.is(Op::kSoftmax)) {
    x = b.select(b.equal(x, 0) & has_sign_bit(b, x), -double{std::numeric_limits<float>::min()}, x);
  }
  if (axes.size() == 1) return b.cast(plainly<kOp>(b, x, axes), DType::kI32);
  require(std::ssize(axes) == x.rank(), "it takes one axis, or all");
  return b.reshape(b.cast(plainly<kOp>(b, b.flatten(x), {0}), DType::kI32), Dims(x.rank(), 1));
}

template <Op kOp>
Value place_of_extreme_number(Builder& b, Value x, const Ints& axes) {
  const Value place =
      place_of_extreme<kOp>(b, without_nan(b, x, kOp == Op::kArgMin ? HUGE_VAL : -HUGE_VAL), axes);
  return is_float(x.dtype()) ? b.select(are_all_nan(b, x, axes), -1, place) : place;
}

template <Op kReduction, Op kPairwise>
Value extreme_from_initial(Builder& b, const Invocation& call) {
  const Value extreme = reduce_with(b, call, plainly<kReduction>);
  if (call["initial"].is_none()) return extreme;
  const Value number = to_number(b, extreme);
  return b.cast(b.apply(kPairwise, number, call["initial"].as(number.dtype())), extreme.dtype());
}

/// On TensorFlow, all that a `dtype` does is to keep narrow integers from being widened.
Value product_of(Builder& b, const Invocation& call) {
  return reduce_with(
      b, call, call["dtype"].is_none() ? accumulated<Op::kReduceProd> : plainly<Op::kReduceProd>);
}

Value average(Builder& b, const Invocation& call) {
  const Ints axes = call["axis"].axes_of(call.input());
  if (call["weights"].is_none()) return b.squeeze(mean(b, call.input(), axes), axes);
  const Values both = promote_reals(b, call.first(2), kCommonFloat);
  Value weights = both[1];
  if (weights.rank() < both[0].rank()) {
    weights = along_axes(b, weights, both[0], sorted_axes(both[0], axes));
    weights = b.reshape(weights, left_padded(weights.shape(), both[0].rank()));
  }
  const Value total = b.reduce(Op::kReduceSum, both[0] * weights, axes);
  return total / b.reduce(Op::kReduceSum, weights, axes);
}

/// `op` is Cumsum or Cumprod. NaN counts as `stand_in`, if there is one.
Implementation running_total(std::string_view op, std::optional<double> stand_in = {}) {
  return [=](Builder& b, const Invocation& call) {
    Value x = stand_in ? without_nan(b, call.input(), *stand_in) : call.input();
    x = to_number(b, b.cast(x, call["dtype"].dtype_or(x.dtype())));
    const Along line = along(b, x, call["axis"]);
    return tensorflow_op(call.layer(), op, {line.x, b.scalar(DType::kI32, line.axis)});
  };
}

Value repeated_differences(Builder& b, const Invocation& call) {
  constexpr int64_t kHighestOrder = 64;
  Value x = call.input();
  require(call["n"].integer() <= kHighestOrder, "its order is above {}", kHighestOrder);
  for (int64_t i = 0; i < call["n"].integer(); ++i) x = differences(b, x, call["axis"].integer());
  return x;
}

Value trapezoid(Builder& b, const Invocation& call) {
  const Value y = to_float(b, call.input());
  const int64_t axis = call["axis"].integer();
  const Value places = call["x"].optional(y.dtype());
  const Value widths =
      places ? differences(b, b.move_axis(places, places.rank() > 1 ? axis : 0, -1), -1)
             : call["dx"].as(y.dtype());
  const auto [earlier, later] = neighbours(b, b.move_axis(y, axis, -1), -1);
  return b.reduce(Op::kReduceSum, 0.5 * (later + earlier) * widths, {-1});
}

Values moments(Builder& b, const Invocation& call) {
  return {reduce_with(b, call, mean), reduce_with(b, call, variance)};
}

}  // namespace

void register_reducing_operations(Registry& ops) {
  const auto reducing = [&](std::string_view names, Reducer reducer) {
    define(ops, names, "x, axis=None, keepdims=False", reduction(reducer));
  };
  reducing("All", of_truths<Op::kReduceMin>);
  reducing("Any", of_truths<Op::kReduceMax>);
  reducing("Argmax", place_of_extreme<Op::kArgMax>);
  reducing("Argmin", place_of_extreme<Op::kArgMin>);
  reducing("CountNonzero", count_nonzero);
  reducing("Logsumexp", log_of_exponentials);
  reducing("Ptp", peak_to_peak);
  reducing("Std", deviation<variance>);
  reducing("Var", variance);
  reducing("Nanargmax", place_of_extreme_number<Op::kArgMax>);
  reducing("Nanargmin", place_of_extreme_number<Op::kArgMin>);
  reducing("Nanmax", extreme_number<Op::kReduceMax>);
  reducing("Nanmin", extreme_number<Op::kReduceMin>);
  reducing("Nanmean", mean_of_numbers);
  reducing("Nanprod", accumulated_numbers<Op::kReduceProd>);
  reducing("Nansum", accumulated_numbers<Op::kReduceSum>);
  reducing("Nanstd", deviation<variance_of_numbers>);
  reducing("Nanvar", variance_of_numbers);
  define(ops, "Mean", "x, axis=None, keepdims=False", partwise(reduction(mean)));
  define(ops, "Sum", "x, axis=None, keepdims=False",
         partwise(reduction(accumulated<Op::kReduceSum>)));
  define(ops, "Prod", "x, axis=None, keepdims=False, dtype=None", product_of);
  define(ops, "Max Amax", "x, axis=None, keepdims=False, initial=None",
         extreme_from_initial<Op::kReduceMax, Op::kMax>);
  define(ops, "Min Amin", "x, axis=None, keepdims=False, initial=None",
         extreme_from_initial<Op::kReduceMin, Op::kMin>);
  define(ops, "Average", "x, weights=None, axis=None", average);
  define(ops, "Moments", "x, axis|axes, keepdims=False, synchronized=False", moments);

  constexpr std::string_view kRunning = "x, axis=None, dtype=None";
  define(ops, "Cumprod", kRunning, running_total("Cumprod"));
  define(ops, "Cumsum", kRunning, running_total("Cumsum"));
  define(ops, "Nancumprod", kRunning, running_total("Cumprod", 1));
  define(ops, "Nancumsum", kRunning, running_total("Cumsum", 0));
  define(ops, "Diff", "a, n=1, axis=-1", repeated_differences, "n is at most 64");
  define(ops, "Trapezoid", "y, x=None, dx=1.0, axis=-1", trapezoid);
}

}  // namespace tensorferry::keras

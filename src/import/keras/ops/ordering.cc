// Operations that sort, search and count.
#include <cmath>

#include "import/keras/functions/arrays.h"
#include "import/keras/functions/invocation.h"
#include "import/keras/ops/promotion.h"
#include "import/lowering/indexing.h"
#include "ir/axes.h"
#include "ir/families/indexing.h"
#include "ir/families/spatial.h"

namespace tensorferry::keras {
namespace {

Value sorted_elements(Builder& b, const Invocation& call) {
  return sort_along(b, along(b, call.input(), call["axis"]))[0];
}

Value sorting_order(Builder& b, const Invocation& call) {
  return sort_along(b, along(b, call.input(), call["axis"]))[1];
}

Operands top_k(Builder& b, const Invocation& call) {
  return tensorflow_op(call.layer(), "TopKV2",
                       {call.input(), b.scalar(DType::kI32, call["k"].size())});
}

Value in_top_k(Builder& b, const Invocation& call) {
  const Value targets = call.input(0);
  const Value scores = b.reshape(call.input(1), {targets.size(), call.input(1).dim(-1)});
  const Operands operands{scores, b.flatten(targets), call["k"].operand()};
  return b.reshape(tensorflow_value(call.layer(), "InTopKV2", operands), targets.shape());
}

/// [rows, shares]: what lies at these shares of the way through the first `count` of each row.
Value interpolate_sorted(Builder& b, Value sorted, Value count, const Reals& shares,
                         const std::string& method) {
  // Keras finds the places in float64, which decides those that are nearly whole.
  const DType precise = count.constant() != nullptr ? DType::kF64 : sorted.dtype();
  const Value last = b.max(b.cast(count, precise) - 1, 0);
  const Value exact = last * b.constant(Tensor::of_reals(precise, {std::ssize(shares)}, shares));
  const Value place = b.min(b.max(exact, 0), last);
  const auto at = [&](Op rounding) {
    const Value indices = b.cast(b.apply(rounding, place), DType::kI64);
    return b.gather_elements(sorted, b.broadcast_to(indices, {sorted.dim(0), place.dim(-1)}), 1);
  };
  if (method == "nearest") return at(Op::kRound);
  if (method == "higher") return at(Op::kCeil);
  const Value lower = at(Op::kFloor);
  if (method == "lower") return lower;
  const Value higher = at(Op::kCeil);
  if (method == "midpoint") return 0.5 * (lower + higher);
  require(method == "linear", "there is no method '{}'", method);
  const Value fraction = b.cast(place - b.apply(Op::kFloor, place), sorted.dtype());
  return b.select(b.equal(lower, higher), lower, lower + (higher - lower) * fraction);
}

struct QuantileKind {
  /// What stands for all of the elements: 1, or 100 for percentiles.
  float whole = 1;
  bool skips_nan = false;
  bool heeds_method = true;
};

Implementation quantiles(QuantileKind kind) {
  return [=](Builder& b, const Invocation& call) {
    const Value x = to_float(b, call.input());
    const Ints axes = call["axis"].axes_of(x);
    const Ints others = other_axes(axes, x.rank());
    const Value rows =
        b.reshape(b.transpose(x, chain(others, axes)),
                  {product(pick(x.shape(), others)), product(pick(x.shape(), axes))});
    const Value is_nan = b.apply(Op::kIsNan, rows);
    const Value sorted = sort_along(b, {b.select(is_nan, HUGE_VAL, rows), 1})[0];
    const Value count = kind.skips_nan
                            ? b.reduce(Op::kReduceSum, b.cast(~is_nan, DType::kI64), {1}, true)
                            : b.scalar(DType::kI64, rows.dim(1));
    const Tensor given = constant_tensor(call["q"].constant(), "q", DType::kF32);
    Reals shares = given.reals();
    for (double& share : shares) share = static_cast<float>(share) / kind.whole;
    const std::string method = kind.heeds_method ? call["method"].text() : "linear";
    const Value found = interpolate_sorted(b, sorted, count, shares, method);
    const Value is_void =
        b.reduce(kind.skips_nan ? Op::kReduceMin : Op::kReduceMax, is_nan, {1}, true);
    Dims shape = to_dims(given.shape());
    for (int64_t axis = 0; axis < x.rank(); ++axis) {
      if (!contains(axes, axis)) shape.push_back(x.dim(axis));
      if (contains(axes, axis) && call["keepdims"].flag()) shape.emplace_back(1);
    }
    return b.reshape(b.transpose(b.select(is_void, NAN, found), {1, 0}), shape);
  };
}

/// int32: how many of the `sorted` vector come before each element.
Value places_among(Builder& b, Value sorted, Value x, bool with_equals) {
  const Value counts =
      lowering::count_before(b, b.unsqueeze(sorted, 0), b.reshape(x, {1, x.size()}), with_equals);
  return b.reshape(b.cast(counts, DType::kI32), x.shape());
}

Value search_sorted(Builder& b, const Invocation& call) {
  const Values both = promote_reals(b, call.first(2), kCommon);
  const Value places = places_among(b, both[0], both[1], call["side"].text() == "right");
  return both[0].dim(0).is_constant() ? places : b.cast(places, DType::kI64);
}

Value digitize(Builder& b, const Invocation& call) {
  const Reals bins = constant_tensor(call["bins"].constant(), "bins", DType::kF32).reals();
  return lowering::bucketize(b, call.input(), bins);
}

Value is_in(Builder& b, const Invocation& call) {
  const Values both = promote_reals(b, call.first(2), kCommon);
  const Value matches = b.equal(b.unsqueeze(both[0], -1), b.flatten(both[1]));
  const Value found = b.reduce(Op::kReduceMax, matches, {-1});
  return call["invert"].flag() ? ~found : found;
}

Operands bincount(Builder& b, const Invocation& call) {
  const Value x = call[0].as(DType::kI32);
  const Value highest = b.max(b.reduce(Op::kReduceMax, b.flatten(x), {0}), -1);
  const Value weights = call["weights"].is_none()
                            ? b.full(DType::kI32, {0}, 0)
                            : promote_reals(b, {call["weights"], call[0]}, kCommon).front();
  return tensorflow_op(call.layer(), "DenseBincount",
                       {x, b.max(highest + 1, call["minlength"].size()), weights});
}

Values histogram(Builder& b, const Invocation& call) {
  const Value x = b.flatten(to_float(b, call.input()));
  const Dim bins = call["bins"].integer();
  const Value range = call["range"].optional(x.dtype());
  const Value low = range ? b.take(range, 0, 0) : b.reduce(Op::kReduceMin, x, {0});
  const Value high = range ? b.take(range, 0, 1) : b.reduce(Op::kReduceMax, x, {0});
  const Value margin = b.cast(b.equal(low, high), x.dtype()) * 0.5;
  const Value edges = evenly_spaced(b, low - margin, high + margin, bins + 1, 0);
  const Value places = b.select(b.equal(x, high + margin), bins, places_among(b, edges, x, true));
  const Value counts = b.slice_axis(count_occurrences(b, places, bins + 2), 0, 1, bins);
  return {b.cast(counts, x.dtype()), edges};
}

/// The order of the rows of a matrix, by their first column, then by their second, and so on.
Value lexical_order(Builder& b, Value rows) {
  const auto refine = [&](Value i, const Values& order) -> Values {
    const Value column = b.gather(rows, rows.dim(1) - 1 - i, 1);
    return {b.gather(order[0], stable_order(b, b.gather(column, order[0], 0)), 0)};
  };
  if (rows.dim(1) == 1) return stable_order(b, b.flatten(rows));
  return b.for_loop(rows.dim(1), {b.iota(rows.dim(0))}, refine).front();
}

Values unique(Builder& b, const Invocation& call) {
  const auto [x, axis] = along(b, call.input(), call["axis"]);
  const Value rows =
      b.reshape(b.move_axis(x, axis, 0),
                {x.dim(axis), product(pick(x.shape(), other_axes({axis}, x.rank())))});
  Groups groups = group_equals(b, x.rank() == 1 ? x : rows);
  if (call["sorted"].flag()) {
    const Value order = lexical_order(b, b.gather(rows, groups.first, 0));
    groups = {b.gather(groups.first, order, 0),
              b.gather(invert_order(b, order), groups.group_of, 0),
              b.gather(groups.size, order, 0)};
  }
  const auto sized = [&](Value y, int64_t its_axis, const Arg& filler) {
    if (call["size"].is_none()) return y;
    return pad_or_crop(b, y, its_axis, 0, call["size"].size() - y.dim(its_axis), filler);
  };
  const Value filler = call["fill_value"].optional(x.dtype());
  Values results{sized(b.gather(x, groups.first, axis), axis, filler ? Arg(filler) : Arg(0))};
  if (call["return_index"].flag())
    results.push_back(sized(b.cast(groups.first, DType::kI32), 0, 1));
  if (call["return_inverse"].flag()) {
    const Value inverse = b.cast(groups.group_of, DType::kI32);
    results.push_back(call["axis"].is_none() ? b.reshape(inverse, call.input().shape()) : inverse);
  }
  if (call["return_counts"].flag())
    results.push_back(sized(b.cast(groups.size, DType::kI32), 0, 0));
  return results;
}

}  // namespace

void register_ordering_operations(Registry& ops) {
  constexpr std::string_view kNanPlace = "NaN has no defined place";
  define(ops, "Sort", "x, axis=-1", sorted_elements, kNanPlace);
  define(ops, "Argsort", "x, axis=-1", sorting_order, kNanPlace);
  // Keras sorts in full, which is one of the orders that a partition allows.
  define(ops, "Argpartition", "x, kth, axis=-1", sorting_order, kNanPlace);
  define(ops, "TopK", "x, k, sorted=True, is_stable=True", top_k,
         "always sorted; NaN has no defined place");
  define(ops, "InTopK", "targets, predictions, k", in_top_k);

  constexpr std::string_view kShares = "x, q=0.5, axis=None, method=linear, keepdims=False";
  define(ops, "Median", kShares, quantiles({}));
  define(ops, "Nanmedian", kShares, quantiles({.skips_nan = true}));
  // Keras's node does not pass its method on.
  define(ops, "Quantile", kShares, quantiles({.heeds_method = false}), "constant q");
  define(ops, "Nanquantile", kShares, quantiles({.skips_nan = true}), "constant q");
  define(ops, "Percentile", kShares, quantiles({.whole = 100}), "constant q");
  define(ops, "Nanpercentile", kShares, quantiles({.whole = 100, .skips_nan = true}), "constant q");

  define(ops, "Bincount", "x, weights=None, minlength=0, sparse=False", bincount,
         "the result is dense");
  define(ops, "Digitize", "x, bins", digitize, "constant bins");
  define(ops, "Histogram", "x, bins=10, range=None", histogram);
  define(ops, "IsIn", "x1, x2, assume_unique=False, invert=False", is_in);
  define(ops, "SearchSorted", "sorted_sequence, values, side=left", search_sorted);
  define(ops, "Unique",
         "x, sorted=True, return_index=False, return_inverse=False, return_counts=False, "
         "axis=None, size=None, fill_value=None",
         unique);
}

}  // namespace tensorferry::keras

// Searches, running sums and softmax. ARG_MAX and TOPK_V2 mistake spare lanes for elements, and do
// not give the first of equals.
#include <algorithm>
#include <cmath>

#include "export/tflite/profiles/fixed_forms.h"
#include "export/tflite/profiles/gpu/parts.h"
#include "ir/axes.h"
#include "ir/extremes.h"
#include "ir/families/indexing.h"

namespace tensorferry::tflite::gpu {
namespace {

/// Up to here, picking one element after the other is the cheaper.
constexpr int64_t kFewPicks = 8;
constexpr int64_t kMostPicks = 512;
constexpr int64_t kMostComparisons = int64_t{1} << 26;

/// The int32 place of the first true element along `axis`, which is kept.
Value first_place(Builder& b, Value mask, int64_t axis) {
  const Value places = b.cast(places_along(b, mask.shape(), axis), DType::kI32);
  return b.reduce(Op::kReduceMin, b.select(mask, places, mask.dim(axis) - 1), {axis}, true);
}

Values find_extreme(Builder& b, const Node& node) {
  const Value x = node.input(0);
  const Ints& axes = node.as<AxesAttrs>().axes;
  const Value extreme =
      b.reduce(node.op == Op::kArgMax ? Op::kReduceMax : Op::kReduceMin, x, axes, true);
  return {b.cast(first_place(b, b.equal(x, extreme), axes.front()), DType::kI64)};
}

/// The places of the k largest in each row, one after the other.
Value pick_in_turn(Builder& b, Value x, int64_t k) {
  const Value places = b.iota(x.dim(1), DType::kI32);
  // Reductions along the lanes go wrong beside an infinity.
  const Value lowest = lowest_finite_value(b, x.dtype());
  const Value keys = b.max(x, lowest);
  Value is_left = b.scalar(DType::kBool, 1);
  Values picks;
  while (std::ssize(picks) < k) {
    const Value best = b.reduce(Op::kReduceMax, b.select(is_left, keys, lowest), {1}, true);
    picks.push_back(first_place(b, is_left & b.equal(keys, best), 1));
    is_left = is_left & b.not_equal(places, picks.back());
  }
  return b.concat(picks, 1);
}

/// The same all at once: an element comes after as many others as beat it.
Value rank_by_comparing(Builder& b, Value x, int64_t k) {
  const Value places = b.iota(x.dim(1), DType::kI32);
  const Value own = b.unsqueeze(x, 1);
  const Value other = b.unsqueeze(x, 2);
  const Value is_beaten =
      b.less(own, other) | (b.equal(own, other) & b.less(b.unsqueeze(places, 1), places));
  const Value ranks = b.reduce(Op::kReduceSum, b.cast(is_beaten, DType::kI32), {1}, true);
  const Value has_rank = b.equal(ranks, b.unsqueeze(b.iota(k, DType::kI32), 1));
  return b.squeeze(first_place(b, has_rank, 2), {2});
}

Values find_largest(Builder& b, const Node& node) {
  if (!node.as<TopKAttrs>().largest) return {};  // The target turns the order round.
  const Dims& shape = node.type().shape;
  const int64_t k = shape.back().value();
  if (product(shape) == 0)
    return {b.full(node.type().dtype, shape, 0), b.full(DType::kI64, shape, 0)};
  const Dim count = node.input(0).dim(-1);
  const Value x = b.reshape(node.input(0), {floor_div(product(shape), k), count});
  const bool compares = k > kFewPicks && (x.size() * count).value() <= kMostComparisons;
  if (!compares && k > kMostPicks) {
    throw Refusal(
        fmt::format("a GPU has no sound way to find as many as {} of {} elements", k, count.str()),
        "cut it away with --inputs or --outputs");
  }
  const Value found = compares ? rank_by_comparing(b, x, k) : pick_in_turn(b, x, k);
  // The bounds change nothing, but let what is computed from the places be narrowed too.
  const Value places = b.cast(b.clamp(found, 0, count - 1), DType::kI64);
  return {b.reshape(b.gather_elements(x, places, 1), shape), b.reshape(places, shape)};
}

bool is_infinite(Value x) { return std::isinf(x.single_number().value_or(0)); }

/// Whether a choice has just put infinity in the place of some elements.
bool is_masked(Value x) {
  while (x.is(Op::kReshape) || x.is(Op::kTranspose)) x = x.input(0);
  return x.is(Op::kSelect) && std::ranges::any_of(x.node->inputs, is_infinite);
}

/// Models mask with infinity, beside which these kernels lose other lanes.
Values with_finite_masks(Builder& b, const Node& node) {
  constexpr double kFar = 0x1p127;
  const Value x = node.input(0);
  const bool is_bounded = x.is(Op::kMax) && x.input(1).single_number() == -kFar;
  if (x.rank() != 4 || (node.op == Op::kSoftmax ? is_bounded : !is_masked(x))) return {};
  const Value finite = node.op == Op::kReduceMin ? b.min(x, kFar) : b.max(x, -kFar);
  return {b.make(node.op, {finite}, node.attrs)};
}

/// CUMSUM takes only floats, ignores its options, and knows no batch of one.
Values add_up_forwards(Builder& b, const Node& node) {
  const Value x = node.input(0);
  if (!is_float(x.dtype())) return add_up_integers(b, node);
  const auto [axis, exclusive, reverse] = node.as<CumSumAttrs>();
  if (reverse) return {b.reverse(b.cumsum(b.reverse(x, {axis}), axis, exclusive), {axis})};
  if (!exclusive) return x.dim(axis) == 1 ? Values{x} : Values();
  return {b.slice_axis(b.cumsum(b.pad_axis(x, axis, 1, 0), axis), axis, 0, x.dim(axis))};
}

}  // namespace

void add_ordering_forms(Restrictions& restrictions) {
  restrictions[Op::kArgMax] =
      restrictions[Op::kArgMin] = {.dtypes = kNumbers, .adapt = find_extreme};
  for (const Op op : {Op::kReduceMax, Op::kReduceMin, Op::kSoftmax}) {
    restrictions[op].adapt = with_finite_masks;
  }
  restrictions[Op::kTopK].adapt = find_largest;
  restrictions[Op::kCumSum].adapt = add_up_forwards;
}

}  // namespace tensorferry::tflite::gpu

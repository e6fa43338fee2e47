#include "import/lowering/hlo/sort.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "import/lowering/arithmetic.h"
#include "import/lowering/hlo/slices.h"
#include "ir/axes.h"
#include "ir/families/float_format.h"
#include "ir/families/indexing.h"

namespace tensorferry::lowering::hlo {
namespace {

/// One of the values by which a comparator orders elements, as a step that it takes from the left.
struct Key {
  Value step;
  bool descends;
};

/// The key that `p < q` compares, if the two are one function of either element.
std::optional<Key> key_between(const ScalarFunction& comparator, Value p, Value q) {
  for (const auto& [key, other] : {std::pair(Key{p, false}, q), std::pair(Key{q, true}, p)}) {
    const bool mirrors = comparator.holds([&](const Values& x, const Values& y) {
      const Value of_x = comparator.evaluate(key.step, x, y);
      return of_x == comparator.evaluate(key.step, x, x) &&
             of_x == comparator.evaluate(other, y, x);
    });
    if (mirrors) return key;
  }
  return std::nullopt;
}

/// Reads `p < q | (p == q & ...)`. Nothing if the comparator has another form.
std::vector<Key> keys_of(const ScalarFunction& comparator) {
  std::vector<Key> keys;
  for (Value rest = comparator.results().front(); rest;) {
    Value test = rest;
    rest = {};
    if (test.is(Op::kOr) && test.input(1).is(Op::kAnd)) {
      const Value ties = test.input(1).input(0);
      rest = test.input(1).input(1);
      test = test.input(0);
      if (!test.is(Op::kLess) || !ties.is(Op::kEqual) ||
          !std::ranges::is_permutation(ties.node->inputs, test.node->inputs)) {
        return {};
      }
    }
    if (!test.is(Op::kLess) && !test.is(Op::kLessEqual)) return {};
    const auto key = key_between(comparator, test.input(0), test.input(1));
    if (!key) return {};
    keys.push_back(*key);
  }
  return keys;
}

/// The floats of which `key` is the total order after JAX has made all zeros and all NaNs alike.
Value canonical_floats_in(Builder& b, Value key) {
  if (!key.is(Op::kSelect) || !key.input(2).is(Op::kBitcast)) return {};
  const Value canonical = key.input(2).input(0);
  if (!canonical.is(Op::kSelect) || total_order_key(b, canonical) != key) return {};
  const Value is_number = canonical.input(0);
  const auto nan = canonical.input(2).single_number();
  if (!is_number.is(Op::kEqual) || !nan || !std::isnan(*nan) || std::signbit(*nan)) return {};
  const Value x = is_number.input(0);
  return is_number.input(1) == x && canonical.input(1) == b.select(b.equal(x, 0), 0, x) ? x
                                                                                        : Value();
}

/// Runtimes' kernels have no place for NaN. So it is taken as infinity, and a second key tells
/// the two apart. That is cheaper than to get at the bits of floats.
Values with_nan_last(Builder& b, Value x) {
  const Value is_nan = b.apply(Op::kIsNan, x);
  return {b.select(is_nan, HUGE_VAL, x), b.cast(is_nan, DType::kI32)};
}

/// `order`, which may be null at first, once it is sorted by one more key.
Value sorted_by(Builder& b, Value order, Value key, bool descends, Dim count) {
  if (key.dtype() == DType::kBool) key = b.cast(key, DType::kI32);
  if (!order) return b.top_k(key, count, descends).back();
  const Value places = b.top_k(b.gather_elements(key, order, -1), count, descends).back();
  return b.gather_elements(order, places, -1);
}

/// Stable sorts, from the last key to the first.
Value order_by_keys(Builder& b, const Values& inputs, const ScalarFunction& comparator,
                    const std::vector<Key>& keys, Dim count) {
  const Dims& shape = inputs.front().shape();
  std::vector<std::pair<Value, bool>> passes;
  for (const Key& key : keys) {
    const Value values = comparator.evaluate(key.step, inputs, inputs);
    const Value floats = canonical_floats_in(b, values);
    for (const Value each : floats ? with_nan_last(b, floats) : Values{values}) {
      passes.emplace_back(b.broadcast_to(each, shape), key.descends);
    }
  }
  Value order;
  for (size_t i = passes.size(); i-- > 0;) {
    order = sorted_by(b, order, passes[i].first, passes[i].second, i == 0 ? count : shape.back());
  }
  return order;
}

/// One stage of a sorting network: each place meets its partner, unless that is past the end.
Value exchanged(Builder& b, const Values& inputs, const ScalarFunction& comparator, Value order,
                Value partners) {
  const Value places = b.iota(order.dim(-1), order.dtype());
  partners = b.select(b.less(partners, order.dim(-1)), partners, places);
  const Value lower = b.gather(order, b.min(places, partners), -1);
  const Value upper = b.gather(order, b.max(places, partners), -1);
  Values first;
  Values second;
  for (const Value x : inputs) {
    first.push_back(b.gather_elements(x, lower, -1));
    second.push_back(b.gather_elements(x, upper, -1));
  }
  const Value is_right = comparator(first, second).front();
  const Value is_wrong = comparator(second, first).front();
  const Value swaps = ~is_right & (is_wrong | b.less(upper, lower));
  return b.select(swaps, b.gather(order, partners, -1), order);
}

/// A bitonic network whose stages all sort upwards, so that the length need be no power of two.
Value order_by_network(Builder& b, const Values& inputs, const ScalarFunction& comparator) {
  const Dims shape = inputs.front().shape();
  const Dim length = shape.back();
  const Value places = b.iota(length, DType::kI32);
  const Value one = b.scalar(DType::kI32, 1);
  // Runs of `run` places are sorted, and are being merged at this `distance`.
  const auto stage = [&](const Values& state) -> Values {
    const Value run = state[1];
    const Value distance = state[2];
    const Value offset = b.apply(Op::kFloorMod, places, distance * 2);
    const Value mirrored = distance * 2 - 1 - offset;
    const Value shifted = b.apply(Op::kFloorMod, offset + distance, distance * 2);
    const Value partners = b.select(b.equal(run, distance), mirrored, shifted) + places - offset;
    const Value order = b.assume(exchanged(b, inputs, comparator, state[0], partners), shape);
    const Value is_merged = b.equal(distance, 1);
    const Value next_run = b.select(is_merged, run * 2, run);
    return {b.less(next_run, length), order, next_run, b.select(is_merged, next_run, distance / 2)};
  };
  return b.while_loop(b.less(one, length), {b.broadcast_to(places, shape), one, one}, stage)
      .front();
}

}  // namespace

Value total_order_key(Builder& b, Value x) {
  if (!is_float(x.dtype())) return x;
  const FloatFormat format(x.dtype());
  const Value bits = same_bits_as(b, x, format.integers());
  const Value is_negative = b.less(bits, 0);
  return b.select(is_negative, format.sign_bit() - bits - 1, bits);
}

Operands sort(Builder& b, const Operands& inputs, int64_t axis, const Computation& comparator,
              std::optional<Dim> count) {
  const ScalarFunction comes_first(b, inputs, [&](const Operands& sides) {
    Operands in_turn;
    for (size_t i = 0; i < inputs.size(); ++i) {
      in_turn.insert(in_turn.end(), {sides[i], sides[inputs.size() + i]});
    }
    return comparator(in_turn);
  });
  const Values& verdict = comes_first.results();
  require(verdict.size() == 1 && verdict[0].dtype() == DType::kBool,
          "its comparator does not give one boolean");

  Values rows = parts_of(inputs);
  for (Value& x : rows) x = b.move_axis(x, axis, -1);
  for (Value& x : rows) x = b.assume(x, rows.front().shape());
  const Dim kept = count.value_or(rows.front().dim(-1));
  const std::vector<Key> keys = keys_of(comes_first);
  const Value order = keys.empty()
                          ? b.slice_axis(order_by_network(b, rows, comes_first), -1, 0, kept)
                          : order_by_keys(b, rows, comes_first, keys, kept);
  const Values given = parts_of(inputs);
  for (size_t i = 0; i < rows.size(); ++i) {
    const bool is_argsort = counts_along(given[i], normalize_axis(axis, given[i].rank()));
    const Value x =
        is_argsort ? b.cast(order, rows[i].dtype()) : b.gather_elements(rows[i], order, -1);
    rows[i] = b.move_axis(x, -1, axis);
  }
  return grouped_like(inputs, rows);
}

Values top_k(Builder& b, Value x, Dim k) {
  if (!is_float(x.dtype())) return b.top_k(x, k);
  // Kernels take -0 to equal 0, so it becomes the nearest number that none flushes to zero.
  const Value wide = widened(b, x);
  const double below_zero = wide.dtype() == DType::kF64 ? -DBL_MIN : -double{FLT_MIN};
  const Value is_minus_zero = b.equal(wide, 0) & has_sign_bit(b, wide);
  const Values keys = with_nan_last(b, b.select(is_minus_zero, below_zero, wide));
  // The answer is the NaNs, and then the numbers among the k greatest.
  const Values nans = b.top_k(keys[1], k);
  const Value greatest = b.top_k(keys[0], k).back();
  const Value counts = b.concat({nans[0], 1 - b.gather_elements(keys[1], greatest, -1)}, -1);
  const Value candidates = b.concat({nans[1], greatest}, -1);
  const Value order = b.gather_elements(candidates, b.top_k(counts, k).back(), -1);
  return {b.gather_elements(x, order, -1), order};
}

}  // namespace tensorferry::lowering::hlo

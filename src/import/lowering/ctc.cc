// The loss, by Graves's forward and backward sums. An alignment walks through states, which are the
// labels with a blank round each.
#include "import/lowering/ctc.h"

#include <cfloat>
#include <cmath>

#include "ir/families/recurrent.h"
#include "support/errors.h"

namespace tensorferry::lowering {
namespace {

/// Along the last axis: later if `by` is positive, and earlier if it is negative.
Value shifted(Builder& b, Value x, int64_t by, const Arg& filler) {
  const Value padded = b.pad_axis(x, -1, max(by, 0), max(-by, 0), filler);
  return b.slice_axis(padded, -1, max(-by, 0), x.dim(-1));
}

Value log_sum_of_last_axis(Builder& b, Value x) {
  const Value greatest = b.reduce(Op::kReduceMax, x, {-1}, true);
  const Value sum = b.reduce(Op::kReduceSum, b.apply(Op::kExp, x - greatest), {-1}, true);
  return greatest + b.apply(Op::kLog, sum);
}

/// Each is [batch, states].
struct Lattice {
  Value classes;
  /// Whether an alignment may stay in the state, and whether it may get there over a blank.
  Value can_stay;
  Value can_skip;
  Value is_last;

  Lattice(Builder& b, const CtcTargets& targets) {
    const Value labels = b.cast(targets.labels, DType::kI32);
    const Value places = b.iota(labels.dim(1) * 2 + 1, DType::kI32);
    const Value end = b.unsqueeze(b.cast(targets.counts, DType::kI32), 1) * 2;
    const Value is_label = b.equal(b.apply(Op::kFloorMod, places, 2), 1) & b.less(places, end);
    const Value doubled = b.gather(b.pad_axis(labels, 1, 0, 1), places / 2, 1);
    classes = b.select(is_label, doubled, targets.blank);
    const Value merges = b.scalar(DType::kBool, targets.merges_repeats ? 1 : 0);
    can_stay = merges | ~is_label;
    can_skip = is_label & ~(merges & b.equal(classes, shifted(b, classes, 2, -1)));
    is_last = b.equal(places, end) | b.equal(places + 1, end);
  }

  /// For each state, the sum over those that lead to it. With the `direction` -1, that it leads to.
  [[nodiscard]] Value sum_of_neighbours(Builder& b, Value x, int64_t direction) const {
    const auto if_can_skip = [&](Value y) { return b.select(can_skip, y, kLogZero); };
    const Value skipping = direction > 0 ? if_can_skip(shifted(b, x, 2, kLogZero))
                                         : shifted(b, if_can_skip(x), -2, kLogZero);
    const Value near =
        log_add(b, b.select(can_stay, x, kLogZero), shifted(b, x, direction, kLogZero));
    return b.max(log_add(b, near, skipping), kLogZero);
  }
};

/// For each step and state, the log-probability of what comes before the step; or with the
/// `direction` -1, after it. Then the same with the final step included.
Values sums_over_steps(Builder& b, const Lattice& lattice, Value emissions, Value is_start,
                       int64_t direction) {
  const Dims& shape = lattice.classes.shape();
  const DType dtype = emissions.dtype();
  const Value start = b.select(is_start, b.full(dtype, shape, 0), kLogZero);
  const Value ordered = direction > 0 ? emissions : b.reverse(emissions, {0});
  const auto step = [&](Value i, const Values& state) {
    const Value sum = state[1] + b.gather(ordered, i, 0);
    return Values{with_row(b, state[0], i, state[1]), lattice.sum_of_neighbours(b, sum, direction)};
  };
  const Values last =
      b.for_loop(emissions.dim(0), {b.full(dtype, emissions.shape(), 0), start}, step);
  return {direction > 0 ? last[0] : b.reverse(last[0], {0}), last[1]};
}

}  // namespace

Value is_possible(Builder& b, Value log_probability) {
  return b.less(kLogZero / 2, log_probability);
}

Value log_add(Builder& b, Value x, Value y) {
  return b.max(x, y) + b.apply(Op::kLog1p, b.apply(Op::kExp, -b.apply(Op::kAbs, x - y)));
}

Value counted_steps(Builder& b, Value logits, Value lengths) {
  const Value steps = b.reshape(b.iota(logits.dim(0), lengths.dtype()), {logits.dim(0), 1, 1});
  return b.less(steps, b.reshape(lengths, {logits.dim(1), 1}));
}

Value step_log_probabilities(Builder& b, Value logits, Value lengths, Dim blank) {
  require(logits.rank() == 3 && is_float(logits.dtype()), "{} is not logits by step, row and class",
          to_string(logits.type()));
  const Value given = b.max(b.softmax(b.max(logits, kLogZero), -1, Op::kLogSoftmax), kLogZero);
  const Value is_blank = b.equal(b.iota(logits.dim(2)), blank);
  return b.select(counted_steps(b, logits, lengths), given,
                  b.select(is_blank, b.scalar(logits.dtype(), 0), kLogZero));
}

Values ctc_loss(Builder& b, Value logits, Value lengths, const CtcTargets& targets) {
  Value logs = step_log_probabilities(b, logits, lengths, targets.blank);
  if (targets.underflows) {
    const double least = std::log(logs.dtype() == DType::kF64 ? DBL_MIN : FLT_MIN);
    logs = b.select(b.less(logs, least), kLogZero, logs);
  }
  const Dim batch = logits.dim(1);
  CtcTargets rows = targets;
  rows.labels = b.assume(targets.labels, {batch, targets.labels.dim(-1)});
  rows.counts = b.reshape(targets.counts, {batch});
  const Lattice lattice(b, rows);
  const Dim states = lattice.classes.dim(1);
  const Value emissions =
      b.gather_elements(logs, b.broadcast_to(lattice.classes, {logits.dim(0), batch, states}), 2);

  // A walk back from the last two states ends with the sum of the first two in the first.
  const Values after = sums_over_steps(b, lattice, emissions, lattice.is_last, -1);
  const Value likelihood = b.slice_axis(after[1], 1, 0, 1);
  const Value loss = b.select(is_possible(b, likelihood), -likelihood, HUGE_VAL);

  const Value before = sums_over_steps(b, lattice, emissions, b.less(b.iota(states), 2), 1)[0];
  const Value through = before + emissions + after[0];
  const Value shares = b.select(is_possible(b, through),
                                b.apply(Op::kExp, through - log_sum_of_last_axis(b, through)), 0);
  const Value is_class =
      b.equal(b.unsqueeze(lattice.classes, 2), b.iota(logits.dim(2), DType::kI32));
  const Value wanted = b.matmul(b.transpose(shares, {1, 0, 2}), b.cast(is_class, logs.dtype()));
  const Value gradient = b.apply(Op::kExp, logs) - b.transpose(wanted, {1, 0, 2});
  return {b.squeeze(loss, {1}), b.select(counted_steps(b, logits, lengths), gradient, 0)};
}

}  // namespace tensorferry::lowering

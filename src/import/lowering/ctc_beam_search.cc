// Prefix beam search, for all rows and prefixes at once. At each step a prefix stays, or grows by a
// label, and the likeliest are kept.
#include "import/lowering/ctc.h"
#include "import/lowering/indexing.h"
#include "import/lowering/matrices.h"
#include "ir/axes.h"
#include "ir/families/indexing.h"
#include "support/errors.h"

namespace tensorferry::lowering {
namespace {

/// The prefixes, from the likeliest down. A place that is not yet taken is impossible.
struct Beam {
  /// [batch, width]: the log-probability of the alignments that end in a blank, and in a label.
  Value with_blank;
  Value with_label;
  /// int32[batch, width]. The last label of the empty prefix is the blank.
  Value last;
  Value length;
  /// int32[batch, width, steps + 1], filled up with -1.
  Value labels;
  /// int32[batch, width, width]: how many labels each two prefixes begin with alike.
  Value shared;

  static Beam of(const Values& v) { return {v[0], v[1], v[2], v[3], v[4], v[5]}; }
  [[nodiscard]] Values values() const {
    return {with_blank, with_label, last, length, labels, shared};
  }
};

/// The prefix in the beam that is one label shorter. Both are [batch, width].
struct Parents {
  Value exists;
  Value place;
};

Value at_places(Builder& b, Value x, Value places) { return gather_batched(b, x, places, 1, 1); }

Parents parents_in(Builder& b, const Beam& beam, Value total) {
  const Value is_taken = is_possible(b, total);
  const Value other_length = b.unsqueeze(beam.length, 1);
  const Value is_parent = b.equal(beam.shared, other_length) & b.unsqueeze(is_taken, 1) &
                          b.equal(b.unsqueeze(beam.length - 1, 2), other_length);
  return {is_taken & b.reduce(Op::kReduceMax, is_parent, {2}),
          b.reduce(Op::kArgMax, b.cast(is_parent, DType::kI32), {2})};
}

/// [batch, width]: the prefixes that TensorFlow does not grow. It offers the children of each
/// prefix in turn to a heap of the beam's width. If that has pushed a prefix out by the time its
/// parent offers it again, TensorFlow forgets that prefix's old probability too.
///
/// `grown` is [batch, width, labels], and `stayed` is what each prefix starts in the heap with.
Value forgotten_prefixes(Builder& b, const Beam& beam, const Parents& parents, Value grown,
                         Value stayed) {
  const Dim batch = grown.dim(0);
  const Dim width = grown.dim(1);
  const Dim labels = grown.dim(2);
  const auto count = [&](Value mask) {
    return b.reduce(Op::kReduceSum, b.cast(mask, DType::kI32), {2});
  };
  const Value own = b.unsqueeze(stayed, 2);
  const Value is_elder = b.less(b.iota(labels, DType::kI32), b.unsqueeze(beam.last, 2));
  const Value surely_ahead = count(b.less(own, b.unsqueeze(stayed, 1))) +
                             count(is_elder & b.less(own, at_places(b, grown, parents.place)));

  const Dim most = min(width, labels);
  const Value best = b.reshape(b.top_k(grown, most)[0], {batch * width, most});
  const Value bars = b.broadcast_to(b.unsqueeze(stayed, 1), {batch, width, width});
  const Value better = count_before(b, -best, -b.reshape(bars, {batch * width, width}), false);
  const Value offers = transposed(b, b.reshape(b.cast(better, DType::kI32), bars.shape()));
  const Value earlier = b.select(b.less(b.iota(width), b.unsqueeze(parents.place, 2)), offers, 0);

  // What is forgotten offers nothing. Each round settles at least one more prefix.
  const Value is_at_risk = parents.exists & b.less(parents.place, b.iota(width));
  const auto round = [&](const Values& state) {
    const Value offered = b.select(b.unsqueeze(state[0], 1), 0, earlier);
    const Value ahead = surely_ahead + b.reduce(Op::kReduceSum, offered, {2});
    const Value next =
        is_at_risk & b.less_equal(width, ahead) & ~b.gather_elements(state[0], parents.place, 1);
    return Values{b.reduce(Op::kReduceMax, b.apply(Op::kXor, next, state[0]), {0, 1}), next};
  };
  return b.while_loop(b.scalar(DType::kBool, 1), {b.full(DType::kBool, {batch, width}, 0)},
                      round)[0];
}

/// The prefixes at the places `sources`, each with its label of `added` unless that is -1.
Beam with_labels_added(Builder& b, const Beam& beam, Value sources, Value added) {
  const Value grows = b.less_equal(0, added);
  const Value length = b.gather_elements(beam.length, sources, 1);
  const Value is_end = b.equal(b.iota(beam.labels.dim(2), DType::kI32), b.unsqueeze(length, 2));
  const Value labels = b.select(is_end, b.unsqueeze(added, 2), at_places(b, beam.labels, sources));
  const Value shared = reordered(b, at_places(b, beam.shared, sources), sources, -1);
  const Value following = b.gather_elements(labels, shared, 2);
  const Value agree = b.equal(following, transposed(b, following)) & b.less_equal(0, following);
  return {.last = b.select(grows, added, b.gather_elements(beam.last, sources, 1)),
          .length = length + b.cast(grows, DType::kI32),
          .labels = labels,
          .shared = shared + b.cast(agree, DType::kI32)};
}

/// `logs` is [batch, classes].
Beam beam_step(Builder& b, const Beam& beam, Value logs) {
  const Dim batch = logs.dim(0);
  const Dim width = beam.last.dim(1);
  const Dim labels = logs.dim(1) - 1;
  const Value total = log_add(b, beam.with_blank, beam.with_label);
  const Parents parents = parents_in(b, beam, total);

  // [batch, width, classes]. A label follows itself only after a blank.
  const Value repeats = b.equal(b.iota(logs.dim(1), DType::kI32), b.unsqueeze(beam.last, 2));
  const Value extended = b.select(repeats, b.unsqueeze(beam.with_blank, 2), b.unsqueeze(total, 2)) +
                         b.unsqueeze(logs, 1);
  const Value flat = b.reshape_axes(extended, 1, 2, {width * logs.dim(1)});
  const Value as_child = parents.place * logs.dim(1) + b.cast(beam.last, DType::kI64);
  const Value inherited = b.select(parents.exists, b.gather_elements(flat, as_child, 1), kLogZero);
  const Value with_label =
      log_add(b, beam.with_label + b.gather_elements(logs, beam.last, 1), inherited);
  const Value with_blank = total + b.slice_axis(logs, 1, labels, 1);
  const Value stayed = log_add(b, with_blank, with_label);

  // A child that is in the beam already has got its share.
  const Value row_starts = b.unsqueeze(b.iota(batch) * flat.dim(1), 1);
  const Value is_known = scatter_valid_rows(
      b, b.full(DType::kI32, {flat.size()}, 0), b.flatten(row_starts + as_child),
      b.flatten(parents.exists), b.full(DType::kI32, {batch * width}, 1), Combine::kAdd);
  const Value is_new = b.equal(b.reshape(is_known, extended.shape()), 0);
  const Value grown = b.slice_axis(b.select(is_new, extended, kLogZero), 2, 0, labels);
  const Value is_forgotten = forgotten_prefixes(b, beam, parents, grown, stayed);
  const Value offered = b.select(b.unsqueeze(is_forgotten, 2), kLogZero, grown);

  const Values best =
      b.top_k(b.concat({stayed, b.reshape_axes(offered, 1, 2, {width * labels})}, 1), width);
  const Value child = b.cast(best[1], DType::kI32) - width;
  const Value stays = b.less(child, 0);
  const Dim divisor = max(labels, 1);
  const Value sources = b.select(stays, child + width, child / divisor);
  const Value added = b.select(stays, -1, b.apply(Op::kFloorMod, child, divisor));
  Beam next = with_labels_added(b, beam, sources, added);
  const auto kept = [&](Value of_stayed, const Arg& of_child) {
    return b.max(b.select(stays, b.gather_elements(of_stayed, sources, 1), of_child), kLogZero);
  };
  next.with_blank = kept(with_blank, kLogZero);
  next.with_label = kept(with_label, best[0]);
  return next;
}

}  // namespace

Beams ctc_beam_search(Builder& b, Value logits, Value lengths, int64_t width, int64_t paths) {
  require(0 < paths && paths <= width, "it asks for {} paths from a beam of {}", paths, width);
  const Dim blank = logits.dim(-1) - 1;
  const Value logs = step_log_probabilities(b, logits, lengths, blank);
  const Dim steps = logits.dim(0);
  const Dims shape{logits.dim(1), width};
  const Value nothing = b.full(logits.dtype(), shape, kLogZero);
  const Beam start{.with_blank = b.select(b.equal(b.iota(width), 0), 0, nothing),
                   .with_label = nothing,
                   .last = b.full(DType::kI32, shape, blank),
                   .length = b.full(DType::kI32, shape, 0),
                   .labels = b.full(DType::kI32, chain(shape, {steps + 1}), -1),
                   .shared = b.full(DType::kI32, chain(shape, {width}), 0)};
  const Beam end = Beam::of(b.for_loop(steps, start.values(), [&](Value i, const Values& state) {
    return beam_step(b, Beam::of(state), b.gather(logs, i, 0)).values();
  }));
  return {b.slice(end.labels, {0, 0, 0}, {shape[0], paths, steps}),
          b.slice_axis(log_add(b, end.with_blank, end.with_label), 1, 0, paths)};
}

}  // namespace tensorferry::lowering

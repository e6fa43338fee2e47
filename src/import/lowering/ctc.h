#pragma once

#include "ir/builder.h"

// Connectionist temporal classification. The logits are [steps, batch, classes], and `lengths` has
// the number of steps that count in each row of the batch.
namespace tensorferry::lowering {

struct CtcTargets {
  /// Integers, [batch, width]. Those past a row's count may be anything.
  Value labels;
  /// Integers, [batch].
  Value counts;
  Dim blank;
  /// Whether a label on neighbouring steps counts once.
  bool merges_repeats = true;
  /// Whether a probability below the range of the dtype is 0, as where it is not kept as a
  /// logarithm.
  bool underflows = false;
};
/// The negative log-likelihood, [batch], and its gradient by the logits. Where no alignment fits
/// they are infinity and the softmax.
Values ctc_loss(Builder& b, Value logits, Value lengths, const CtcTargets& targets);

struct Beams {
  /// int32[batch, paths, steps], filled up with -1.
  Value labels;
  /// [batch, paths], from the greatest down.
  Value log_probabilities;
};
/// The best `paths` of TensorFlow's prefix beam search. The last class is the blank.
Beams ctc_beam_search(Builder& b, Value logits, Value lengths, int64_t width, int64_t paths);

// What those two share.

/// It stands for log(0), since infinity would turn differences into NaN, and TFLite clamps it.
inline constexpr double kLogZero = -1e30;
Value is_possible(Builder& b, Value log_probability);
/// log(exp(x) + exp(y)).
Value log_add(Builder& b, Value x, Value y);
/// bool[steps, batch, 1].
Value counted_steps(Builder& b, Value logits, Value lengths);
/// The log-probabilities of the classes. Past a row's length the blank is certain, so that those
/// steps change nothing.
Value step_log_probabilities(Builder& b, Value logits, Value lengths, Dim blank);

}  // namespace tensorferry::lowering

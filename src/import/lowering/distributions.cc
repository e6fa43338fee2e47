#include "import/lowering/distributions.h"

#include <cfloat>
#include <cmath>
#include <numbers>

#include "import/lowering/indexing.h"
#include "import/lowering/random.h"
#include "ir/arithmetic.h"
#include "ir/axes.h"
#include "ir/families/float_format.h"
#include "ir/families/indexing.h"
#include "support/errors.h"

namespace tensorferry::lowering {
namespace {

/// Half precision is drawn in float32, and rounded.
DType precision_for(DType dtype) { return dtype == DType::kF64 ? dtype : DType::kF32; }

int64_t words_in(DType dtype) { return dtype == DType::kF64 ? 2 : 1; }

/// Integers below the `binade` of a float type, as fractions of it.
Value as_fraction(Builder& b, Value integers, DType dtype) {
  const auto binade = static_cast<double>(FloatFormat(dtype).binade());
  return b.cast(b.cast(integers, precision_for(dtype)) * (1 / binade), dtype);
}

/// The kernels take the lowest bits of each word, or for float64 of two with the upper first.
Value low_bits_as_floats(Builder& b, Value words, DType dtype) {
  if (dtype == DType::kF64) {
    const Values halves = alternate_words(b, words);
    words = join_words(b, halves[1], halves[0]);
  }
  return as_fraction(b, b.apply(Op::kFloorMod, words, FloatFormat(dtype).binade()), dtype);
}

/// XLA takes the highest.
Value compiled_uniform(Builder& b, const RandomStream& stream, const Type& type) {
  require(type.dtype == precision_for(type.dtype),
          "XLA's random numbers are supported only in float32 and float64");
  const bool is_wide = type.dtype == DType::kF64;
  const Value bits = draw_integers(b, stream, {is_wide ? DType::kU64 : DType::kU32, type.shape});
  const int64_t spare = bit_width_of(type.dtype) - (is_wide ? DBL_MANT_DIG : FLT_MANT_DIG) + 1;
  const Value highest = b.apply(Op::kShiftRight, bits, spare);
  return as_fraction(b, b.cast(highest, FloatFormat(type.dtype).integers()), type.dtype);
}

/// The same, but never 0.
Value compiled_positive(Builder& b, const RandomStream& stream, const Type& type) {
  return b.max(compiled_uniform(b, stream, type), type.dtype == DType::kF64 ? DBL_MIN : FLT_MIN);
}

/// Box and Muller's two normal numbers from two uniform ones, which lie along `axis`.
Value box_muller(Builder& b, Value pairs, int64_t axis) {
  constexpr double kLeastUniform = 1e-7;
  const Value log = b.apply(Op::kLog, b.max(b.slice_axis(pairs, axis, 0, 1), kLeastUniform));
  const Value radius = b.apply(Op::kSqrt, log * -2);
  const Value angle = b.slice_axis(pairs, axis, 1, 1) * (2 * std::numbers::pi);
  return b.concat({b.apply(Op::kSin, angle) * radius, b.apply(Op::kCos, angle) * radius}, axis);
}

/// The first of the numbers in `drawn`, as this type.
Value first_as(Builder& b, Value drawn, const Type& type) {
  const Value first = b.slice_axis(b.flatten(drawn), 0, 0, product(type.shape));
  return b.cast(b.reshape(first, type.shape), type.dtype);
}

/// The first `count` in each row of `candidates` that are within the truncation.
Value first_accepted(Builder& b, Value candidates, int64_t count) {
  const Value is_accepted = b.less(b.apply(Op::kAbs, candidates), kTruncation);
  const Value so_far = b.unsqueeze(b.cumsum(b.cast(is_accepted, DType::kI32), 1), 1);
  const Value is_before = b.less_equal(so_far, b.unsqueeze(b.iota(count, DType::kI32), 1));
  const Value places = b.reduce(Op::kReduceSum, b.cast(is_before, DType::kI32), {2});
  return b.gather_elements(candidates, b.min(places, candidates.dim(1) - 1), 1);
}

/// XLA takes the greatest logit after Gumbel noise.
Value compiled_classes(Builder& b, const RandomStream& stream, Value logits, Dim count) {
  const Type type{logits.dtype(), {logits.dim(0), count, logits.dim(1)}};
  const Value noise = b.apply(Op::kLog, -b.apply(Op::kLog, compiled_positive(b, stream, type)));
  return b.reduce(Op::kArgMax, b.unsqueeze(logits, 1) - noise, {2});
}

}  // namespace

Philox philox_for_seed(Builder& b, Value seed, bool is_compiled) {
  constexpr int64_t kScramblingKey = 0x02461E29'3EC8F720;
  seed = b.reshape(seed, {2});
  const Value counter = is_compiled ? unsigned_word(b, seed) : b.cast(seed, DType::kI64);
  const Philox scrambler{b.scalar(DType::kI64, kScramblingKey), counter};
  const Value mixed = join_word_pairs(b, scrambler.words(b, 4));
  return {b.take(mixed, 0, 0), mixed * b.vector({0, 1})};
}

Value draw_integers(Builder& b, const RandomStream& stream, const Type& type) {
  const int64_t halves = stream.generator == Generator::kPhilox ? 2 : 1;
  const Value counter = b.slice_axis(stream.start.counter, 0, 0, halves);
  const Value state = b.concat({b.flatten(stream.start.key), counter}, 0);
  return generate_bits(b, stream.generator, state, type).back();
}

Value draw_uniform(Builder& b, const RandomStream& stream, const Type& type) {
  if (stream.is_compiled) return compiled_uniform(b, stream, type);
  const Value words = stream.start.words(b, product(type.shape) * words_in(type.dtype));
  return b.reshape(low_bits_as_floats(b, words, type.dtype), type.shape);
}

Value draw_normal(Builder& b, const RandomStream& stream, const Type& type) {
  if (stream.is_compiled) {
    const Pairing pairing(b, type.shape);
    const Value pairs = compiled_uniform(b, stream, {type.dtype, pairing.pairs(2)});
    return pairing.joined(b, box_muller(b, pairs, 2));
  }
  const Dims pairs{ceil_div(product(type.shape), 2), 2};
  const Value uniform = draw_uniform(b, stream, {precision_for(type.dtype), pairs});
  return first_as(b, box_muller(b, uniform, 1), type);
}

/// The kernel gives each group of a block's worth of results a stretch of the stream, and rejects
/// until it has enough. 16 candidates are too few for about one group in 10^14.
Value draw_truncated_normal(Builder& b, const RandomStream& stream, const Type& type) {
  if (stream.is_compiled) return as_truncated_normal(b, compiled_positive(b, stream, type));
  constexpr int64_t kCandidates = 16;
  constexpr int64_t kBlocksPerResult = 64;
  const DType dtype = precision_for(type.dtype);
  const int64_t group = 4 / words_in(dtype);
  const Dim groups = ceil_div(product(type.shape), group);
  const Value starts = b.unsqueeze(b.iota(groups) * (group * kBlocksPerResult), 1);
  const Value words = stream.start.blocks(b, b.flatten(starts + b.iota(kCandidates / group)));
  const Value uniform = low_bits_as_floats(b, b.flatten(words), dtype);
  const Value normal = box_muller(b, b.reshape(uniform, {groups * (kCandidates / 2), 2}), 1);
  return first_as(b, first_accepted(b, b.reshape(normal, {groups, kCandidates}), group), type);
}

/// The kernel looks up a float64 fraction of the total weight. Its first 32 bits do here.
Value draw_classes(Builder& b, const RandomStream& stream, Value logits, Dim count) {
  require(logits.rank() == 2, "the logits are {}, not a matrix", to_string(logits.type()));
  if (stream.is_compiled) return compiled_classes(b, stream, logits, count);
  constexpr int kBitsInFirstWord = 20;
  const Values words = alternate_words(b, stream.start.words(b, logits.dim(0) * count * 2));
  const Value rest = b.apply(Op::kShiftRight, b.cast(words[1], DType::kU32), kBitsInFirstWord);
  const Value leading = words[0] * (1 << (32 - kBitsInFirstWord)) + b.cast(rest, DType::kI32);
  const Value fractions = b.reshape(unsigned_word(b, leading), {logits.dim(0), count});
  const Value totals = running_weights(b, logits, 0x1p38);
  const Value total = b.slice_axis(totals, 1, logits.dim(1) - 1, 1);
  const Value of_low = unsigned_word(b, high_word(b, unsigned_word(b, total) * fractions));
  return count_before(b, totals, unsigned_word(b, high_word(b, total)) * fractions + of_low, true);
}

/// Step i takes the element at a place from i on, and leaves there the one that was at i. So each
/// element can be traced back through the steps that moved it, for all steps at once.
Value draw_order(Builder& b, const Philox& philox, Dim count) {
  const Value steps = b.iota(count);
  const Value bits = unsigned_word(b, philox.words(b, count));
  const Value places = steps + b.apply(Op::kFloorMod, bits, count - steps);
  // What is at place i by step i: the last step to have left it there, traced to the beginning.
  const Value last_left =
      scatter_valid_rows(b, steps, places, b.less(steps, places), steps, Combine::kReplace);
  const Value moved = for_doubling_steps(b, count, {last_left}, [&](Value, const Values& known) {
    return Values{b.gather(known.front(), known.front(), 0)};
  })[0];
  // Among the steps that go to one place, each finds what the one before it left.
  const Value order = stable_order(b, places);
  const auto earlier = [&](Value sorted) {
    return b.slice_axis(b.pad_axis(sorted, 0, 1, 0, -1), 0, 0, count);
  };
  const Value sorted = b.gather(places, order, 0);
  const Value is_repeat = b.equal(sorted, earlier(sorted));
  const Value taken = b.select(is_repeat, earlier(b.gather(moved, order, 0)), sorted);
  return b.gather(taken, invert_order(b, order), 0);
}

}  // namespace tensorferry::lowering

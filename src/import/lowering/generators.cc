#include "import/lowering/generators.h"

#include <array>

#include "ir/arithmetic.h"
#include "ir/axes.h"
#include "support/errors.h"

namespace tensorferry::lowering {
namespace {

constexpr int64_t kWordBits = 32;

Value exclusive_or(Builder& b, Value x, Value y) { return b.apply(Op::kBitXor, x, y); }

/// [2, 1], for the two lanes of Philox.
Value for_lanes(Builder& b, DType dtype, int64_t first, int64_t second) {
  return b.constant(Tensor::of_ints(dtype, {2, 1}, {first, second}));
}

/// [2, count]: the halves of a counter of 128 bits, plus each of the `offsets`.
Value counters_at(Builder& b, Value counter, Value offsets) {
  const Value start = b.take(counter, 0, 0);
  const Value low = start + offsets;
  // Half way round, the order of int64 is that of uint64.
  const Value turned = start + INT64_MIN;
  const Value carry = b.cast(b.less(low + INT64_MIN, turned), DType::kI64);
  return b.stack({low, b.take(counter, 0, 1) + carry}, 0);
}

Value rotate_left(Builder& b, Value word, int64_t count) {
  const Value wrapped = b.apply(Op::kShiftRight, b.cast(word, DType::kU32), kWordBits - count);
  const Value shifted = word * (int64_t{1} << count);
  return shifted + b.cast(wrapped, DType::kI32);
}

/// The two words of each of the counters from `counter` on, in this shape.
Values threefry_from(Builder& b, Value key, Value counter, const Dims& shape) {
  const Value counters = counter + b.reshape(b.iota(product(shape)), shape);
  return threefry(b, {b.cast(key, DType::kI32), high_word(b, key)},
                  {b.cast(counters, DType::kI32), high_word(b, counters)});
}

/// The next counter, and the bits.
Values threefry_bits(Builder& b, Value key, Value counter, const Dims& shape, bool is_wide) {
  if (is_wide) {
    const Values words = threefry_from(b, key, counter, shape);
    return {counter + product(shape), join_words(b, words[0], words[1])};
  }
  const Pairing pairing(b, shape);
  const Values words = threefry_from(b, key, counter, pairing.pairs(1));
  return {counter + product(pairing.pairs(1)), pairing.joined(b, b.concat(words, 2))};
}

Values philox_bits(Builder& b, const Philox& philox, Dim count, bool is_wide) {
  const Dim word_count = is_wide ? count * 2 : count;
  const Value words = philox.words(b, word_count);
  const Value next = philox.counter_after(b, b.scalar(DType::kI64, ceil_div(word_count, 4)));
  return {next, is_wide ? join_word_pairs(b, words) : words};
}

}  // namespace

Value unsigned_word(Builder& b, Value word) {
  return b.cast(b.cast(word, DType::kU32), DType::kI64);
}

/// ONNX shifts only unsigned integers, but only signed ones fold.
Value high_word(Builder& b, Value x) {
  const Value bits = x.constant() != nullptr ? x : b.cast(x, DType::kU64);
  return b.cast(b.apply(Op::kShiftRight, bits, kWordBits), DType::kI32);
}

Value join_words(Builder& b, Value low, Value high) {
  const Value upper = b.cast(high, DType::kI64) * (int64_t{1} << kWordBits);
  return upper + unsigned_word(b, low);
}

Values alternate_words(Builder& b, Value words) {
  const Dim count = floor_div(words.dim(0), 2);
  const Value pairs = b.reshape(words, {count, 2});
  return {b.take(pairs, 1, 0), b.take(pairs, 1, 1)};
}

Value join_word_pairs(Builder& b, Value words) {
  const Values halves = alternate_words(b, words);
  return join_words(b, halves[0], halves[1]);
}

Value Philox::counter_after(Builder& b, Value blocks) const {
  return b.flatten(counters_at(b, counter, b.reshape(blocks, {1})));
}

/// Words 0 and 2 of each block are the two rows of `even`, and go through a round together.
Value Philox::blocks(Builder& b, Value offsets) const {
  constexpr int kRounds = 10;
  const Value multipliers = for_lanes(b, DType::kI64, 0xCD9E8D57, 0xD2511F53);
  const Value key_step = for_lanes(b, DType::kI32, 0x9E3779B9, 0xBB67AE85);
  const Value counters = counters_at(b, counter, offsets);
  Value even = b.cast(counters, DType::kI32);
  Value odd = high_word(b, counters);
  Value round_key = b.reshape(b.stack({b.cast(key, DType::kI32), high_word(b, key)}, 0), {2, 1});
  for (int round = 0; round < kRounds; ++round) {
    const Value products = unsigned_word(b, b.gather(even, b.vector({1, 0}), 0)) * multipliers;
    const Value keyed = exclusive_or(b, odd, round_key);
    even = exclusive_or(b, high_word(b, products), keyed);
    odd = b.cast(products, DType::kI32);
    round_key = round_key + key_step;
  }
  return b.transpose(b.reshape(b.stack({even, odd}, 1), {4, offsets.dim(0)}), {1, 0});
}

Value Philox::words(Builder& b, Dim count) const {
  return b.slice_axis(b.flatten(blocks(b, b.iota(ceil_div(count, 4)))), 0, 0, count);
}

Values threefry(Builder& b, const Values& key, const Values& counter) {
  constexpr std::array<std::array<int64_t, 4>, 2> kRotations{{{13, 15, 26, 6}, {17, 29, 16, 24}}};
  constexpr int kInjections = 5;
  Values keys{b.cast(key[0], DType::kI32), b.cast(key[1], DType::kI32)};
  const Value parity = exclusive_or(b, keys[0], keys[1]);
  keys.push_back(b.apply(Op::kBitXor, parity, 0x1BD11BDA));
  Value x = b.cast(counter[0], DType::kI32) + keys[0];
  Value y = b.cast(counter[1], DType::kI32) + keys[1];
  for (int i = 1; i <= kInjections; ++i) {
    for (const int64_t count : kRotations[(i - 1) % 2]) {
      x = x + y;
      y = exclusive_or(b, rotate_left(b, y, count), x);
    }
    x = x + keys[i % 3];
    y = y + (keys[(i + 1) % 3] + i);
  }
  return {b.cast(x, counter[0].dtype()), b.cast(y, counter[1].dtype())};
}

Pairing::Pairing(Builder& b, Dims shape) : shape_(std::move(shape)), size_(product(shape_)) {
  if (long_axes(shape_).size() <= 1) return;
  const int64_t rank = std::ssize(shape_);
  const Value sizes = b.vector(shape_, DType::kI32);
  const Value is_even = b.equal(b.apply(Op::kFloorMod, sizes, 2), 0);
  const Value axis = b.reduce(Op::kArgMax, b.select(is_even, INT32_MAX, sizes), {0});
  Values splits;
  for (const int64_t i : axis_range(0, rank)) {
    splits.push_back(
        b.vector({product(part(shape_, 0, i)), shape_[i], product(part(shape_, i + 1, rank))}));
  }
  const Dims split = b.dims_of(b.gather(b.stack(splits, 0), axis, 0), {.lower = 0});
  outer_ = split[0];
  size_ = split[1];
  inner_ = split[2];
}

Value Pairing::joined(Builder& b, Value pairs) const {
  const Value rows = b.reshape_axes(pairs, 1, 2, {ceil_div(size_, 2) * 2});
  return b.reshape(b.slice_axis(rows, 1, 0, size_), shape_);
}

Values generate_bits(Builder& b, Generator generator, Value state, const Type& type) {
  const bool has_long_counter = generator == Generator::kPhilox && state.shape() == Dims{3};
  require(is_integer(state.dtype()) && bit_width_of(state.dtype()) == 2 * kWordBits &&
              (has_long_counter || state.shape() == Dims{2}),
          "{} is not the state of this generator", to_string(state.type()));
  require(is_integer(type.dtype), "it gives {}, not integers", name_of(type.dtype));
  const bool is_wide = bit_width_of(type.dtype) > kWordBits;
  const Value words = b.cast(state, DType::kI64);
  const Value key = b.take(words, 0, 0);
  // The key stands in for the upper half of a short counter.
  const Philox philox{key, b.gather(words, b.vector({1, has_long_counter ? 2 : 0}), 0)};
  const Values drawn = generator == Generator::kPhilox
                           ? philox_bits(b, philox, product(type.shape), is_wide)
                           : threefry_bits(b, key, b.take(words, 0, 1), type.shape, is_wide);
  const Value counter = b.slice_axis(b.flatten(drawn[0]), 0, 0, state.dim(0) - 1);
  return {b.cast(b.concat({b.flatten(key), counter}, 0), state.dtype()),
          b.cast(b.reshape(drawn[1], type.shape), type.dtype)};
}

}  // namespace tensorferry::lowering

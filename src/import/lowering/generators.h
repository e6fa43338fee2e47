#pragma once

#include "ir/builder.h"

// The counter-based generators of Salmon, Moraes, Dror and Shaw: pure functions of a key and a
// counter. A word of 32 bits is held as an int32, and one of 64 as an int64.
namespace tensorferry::lowering {

/// A word as the int64 of its unsigned value.
Value unsigned_word(Builder& b, Value word);
/// The upper half of an int64. The lower is its cast to int32.
Value high_word(Builder& b, Value x);
Value join_words(Builder& b, Value low, Value high);
/// The words of a vector at its even places, and those at its odd ones.
Values alternate_words(Builder& b, Value words);
/// Each two words of a vector as one int64, the lower first.
Value join_word_pairs(Builder& b, Value words);

/// Philox 4x32 with 10 rounds.
struct Philox {
  /// A scalar.
  Value key;
  /// [2]: 128 bits, the lower half first.
  Value counter;

  /// The counter after so many blocks, which is an int64 scalar that counts as unsigned.
  [[nodiscard]] Value counter_after(Builder& b, Value blocks) const;
  /// [count, 4]: the words of the blocks at these `offsets`, [count], from the counter.
  [[nodiscard]] Value blocks(Builder& b, Value offsets) const;
  /// The first so many words.
  [[nodiscard]] Value words(Builder& b, Dim count) const;
};

/// Threefry 2x32 with 20 rounds. It takes two words of the key and two of the counter, which
/// broadcast, and gives two words. They may be uint32 too, and the results are as the counter is.
Values threefry(Builder& b, const Values& key, const Values& counter);

/// How XLA lays out numbers that come in twos: side by side along the first even axis of a shape,
/// or else along the longest.
class Pairing {
 public:
  Pairing(Builder& b, Dims shape);

  /// The shape of `count` numbers for each pair, which lie along axis 2.
  [[nodiscard]] Dims pairs(int64_t count) const {
    return {outer_, ceil_div(size_, 2), count, inner_};
  }
  /// A tensor of `pairs(2)` in the shape that was given.
  [[nodiscard]] Value joined(Builder& b, Value pairs) const;

 private:
  Dims shape_;
  Dim outer_ = 1;
  Dim size_;
  Dim inner_ = 1;
};

enum class Generator { kPhilox, kThreefry };

/// XLA's RngBitGenerator, whose default on a CPU or GPU is Philox. The `state` is a key and a
/// counter, as two or three 64-bit integers. Gives the next state, and integers of this type.
Values generate_bits(Builder& b, Generator generator, Value state, const Type& type);

}  // namespace tensorferry::lowering

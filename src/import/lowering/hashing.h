#pragma once

#include "import/lowering/spelling.h"

// What the hash functions share. A word is an int64 with the bits of a uint64, so sums and products
// are the plain ones.
namespace tensorferry::lowering::hashing {

constexpr int64_t bits(uint64_t word) { return static_cast<int64_t>(word); }

Value operator^(Value x, const Arg& y);
/// x ^ (x >> 47).
Value shift_mix(Value x);
Value rotate_right(Value x, int count);

/// Reads little-endian words from each of some strings, which it takes as a vector.
class Message {
 public:
  /// An offset may lie this far outside its string. What it reads there is arbitrary.
  static constexpr int64_t kSlack = 64;

  Message(Builder& b, Value strings);

  [[nodiscard]] Value length() const { return length_; }
  /// No length is above it.
  [[nodiscard]] Dim longest() const { return longest_; }
  /// Of 1, 4 or 8 bytes.
  [[nodiscard]] Value read(const Arg& offset, int bytes = 8) const;
  /// The bytes after the last whole word.
  [[nodiscard]] Value tail() const;

  /// Runs `absorb(offset, state)` on each block of `size` bytes that ends `spare` bytes or more
  /// before its string does.
  [[nodiscard]] Values for_each_block(
      int64_t size, int64_t spare, Values state,
      const std::function<Values(Value, const Values&)>& absorb) const;

 private:
  Builder& b_;
  /// The 1, 2, 4 and 8 bytes from each place on.
  Values words_;
  Value start_;
  Value length_;
  Dim longest_;
};

}  // namespace tensorferry::lowering::hashing

#include "import/lowering/hashes.h"

#include "import/lowering/hashing.h"
#include "support/errors.h"

namespace tensorferry::lowering {
namespace hashing {
namespace {

constexpr int64_t kMurmurFactor = bits(0xc6a4a7935bd1e995);

/// MurmurHash's step for one word.
Value murmur_step(Value hash, Value word) {
  return (hash ^ (shift_mix(word * kMurmurFactor) * kMurmurFactor)) * kMurmurFactor;
}

Value murmur_finish(Value hash) { return shift_mix(shift_mix(hash) * kMurmurFactor); }

Value murmur(Builder& b, const Message& text, int64_t seed) {
  const auto absorb = [&](Value offset, const Values& now) {
    return Values{murmur_step(now.front(), text.read(offset))};
  };
  const Value hash =
      text.for_each_block(8, 0, {(text.length() * kMurmurFactor) ^ seed}, absorb).front();
  const Value is_whole = b.equal(b.apply(Op::kFloorMod, text.length(), 8), 0);
  return murmur_finish(b.select(is_whole, hash, (hash ^ text.tail()) * kMurmurFactor));
}

Values sip_rounds(Values v, int count) {
  const auto mix = [&](int sum, int other, int turn) {
    v[sum] = v[sum] + v[other];
    v[other] = rotate_right(v[other], 64 - turn) ^ v[sum];
  };
  for (int round = 0; round < count; ++round) {
    mix(0, 1, 13);
    mix(2, 3, 16);
    v[0] = rotate_right(v[0], 32);
    mix(0, 3, 21);
    mix(2, 1, 17);
    v[2] = rotate_right(v[2], 32);
  }
  return v;
}

Values sip_absorb(Values v, Value word) {
  v[3] = v[3] ^ word;
  v = sip_rounds(v, 2);
  v[0] = v[0] ^ word;
  return v;
}

Value sip(Builder& b, const Message& text, const std::array<int64_t, 2>& key) {
  Values v;
  for (const int64_t constant :
       {0x736f6d6570736575, 0x646f72616e646f6d, 0x6c7967656e657261, 0x7465646279746573}) {
    v.push_back(b.scalar(DType::kI64, key.at(v.size() % 2) ^ constant));
  }
  v = text.for_each_block(
      8, 0, v, [&](Value offset, const Values& now) { return sip_absorb(now, text.read(offset)); });
  v = sip_absorb(v, text.tail() + text.length() * (int64_t{1} << 56));
  v[2] = v[2] ^ 0xff;
  v = sip_rounds(v, 4);
  return v[0] ^ v[1] ^ v[2] ^ v[3];
}

}  // namespace
}  // namespace hashing

Value sip_hash(Builder& b, Value strings, const std::array<int64_t, 2>& key) {
  return b.reshape(hashing::sip(b, {b, strings}, key), strings.shape());
}

Value murmur_hash(Builder& b, Value strings, int64_t seed) {
  return b.reshape(hashing::murmur(b, {b, strings}, seed), strings.shape());
}

Value join_fingerprints(Value first, Value second) {
  using hashing::operator^;
  return hashing::murmur_finish(hashing::murmur_step(first ^ hashing::kMurmurFactor, second));
}

Value to_buckets(Builder& b, Value hashes, int64_t count) {
  require(count > 0, "the number of buckets is {}", count);
  // A negative int64 is 2^64 less than the hash. Taking off, not adding, cannot overflow.
  const auto modulus = static_cast<uint64_t>(count);
  const auto shortfall = static_cast<int64_t>(modulus - (0 - modulus) % modulus);
  const Value rest = b.apply(Op::kFloorMod, hashes, count);
  return b.apply(Op::kFloorMod, b.select(b.less(hashes, 0), rest - shortfall, rest), count);
}

Value on_vocabulary(Builder& b, Value strings, const std::function<Value(Value)>& function) {
  const Moves moves(strings);
  if (moves.source().constant() == nullptr) return function(strings);
  return moves.replay(b, function(moves.source()));
}

}  // namespace tensorferry::lowering

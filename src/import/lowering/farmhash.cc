// FarmHash has a formula for each range of lengths. The short names are those of its definition.
#include "import/lowering/hashes.h"
#include "import/lowering/hashing.h"
#include "ir/axes.h"

namespace tensorferry::lowering {
namespace hashing {
namespace {

constexpr int64_t kFarm0 = bits(0xc3a5c85c97cb3127);
constexpr int64_t kFarm1 = bits(0xb492b66fbe98f273);
constexpr int64_t kFarm2 = bits(0x9ae16a3b2f90404f);
constexpr int64_t kFarmBlock = 64;

Value hash_pair(Value u, Value v, Value factor) {
  return shift_mix((v ^ shift_mix((u ^ v) * factor)) * factor) * factor;
}

class FarmHash {
 public:
  FarmHash(Builder& b, Value strings) : b_(b), text_(b, strings) {}

  [[nodiscard]] Value hash() const {
    const Value tiny = b_.select(b_.equal(length_, 0), kFarm2, up_to_3());
    Value hash = b_.select(b_.less(length_, 4), tiny, up_to_32());
    hash = unless_longer(hash, 32, [&] { return up_to_64(); });
    return unless_longer(hash, kFarmBlock, [&] { return in_blocks(); });
  }

 private:
  /// The formula for longer strings runs only if there are any.
  Value unless_longer(Value hash, int64_t length, const std::function<Value()>& longer) const {
    const auto either = [&] { return Values{b_.select(b_.less(length, length_), longer(), hash)}; };
    const Value any = b_.less(b_.scalar(DType::kI64, length), text_.longest());
    return b_.if_else(any, either, [&] { return Values{hash}; }).front();
  }

  [[nodiscard]] Value from_end(int64_t offset, int bytes = 8) const {
    return text_.read(length_ - offset, bytes);
  }

  [[nodiscard]] Value up_to_3() const {
    const Value middle = text_.read(b_.cast(b_.less(1, length_), DType::kI64), 1);
    const Value y = text_.read(0, 1) + middle * 256;
    const Value z = length_ + from_end(1, 1) * 4;
    return shift_mix((y * kFarm2) ^ (z * kFarm0)) * kFarm2;
  }

  /// What the first and the last 16 bytes give, where `a` stands for the first 8.
  [[nodiscard]] Values mix_ends(Value a) const {
    const Value b = text_.read(8);
    const Value c = from_end(8) * factor_;
    const Value d = from_end(16) * kFarm2;
    return {rotate_right(a + b, 43) + rotate_right(c, 30) + d,
            a + rotate_right(b + kFarm2, 18) + c};
  }

  /// Three formulas end in the hash of a pair.
  [[nodiscard]] Value up_to_32() const {
    Values pair{length_ + text_.read(0, 4) * 8, from_end(4, 4)};
    const auto from_length = [&](int64_t least, const Values& other) {
      for (const int i : {0, 1}) pair[i] = b_.select(b_.less(length_, least), pair[i], other[i]);
    };
    const Value a = text_.read(0) + kFarm2;
    const Value b = from_end(8);
    from_length(8, {rotate_right(b, 37) * factor_ + a, (rotate_right(a, 25) + b) * factor_});
    if (!always_le(text_.longest(), 16)) from_length(17, mix_ends(text_.read(0) * kFarm1));
    return hash_pair(pair[0], pair[1], factor_);
  }

  [[nodiscard]] Value up_to_64() const {
    const Value a = text_.read(0) * kFarm2;
    const Values ends = mix_ends(a);
    const Value e = text_.read(16) * factor_;
    const Value f = text_.read(24);
    const Value g = (ends[0] + from_end(32)) * factor_;
    const Value h = (hash_pair(ends[0], ends[1], factor_) + from_end(24)) * factor_;
    return hash_pair(rotate_right(e + f, 43) + rotate_right(g, 30) + h,
                     e + rotate_right(f + a, 18) + g, factor_);
  }

  /// Two words from 32 bytes and two seeds.
  [[nodiscard]] Values weak_hash(Value offset, Value a, Value b) const {
    const Value last = text_.read(offset + 24);
    const Value first = a + text_.read(offset);
    const Value three = first + text_.read(offset + 8) + text_.read(offset + 16);
    return {three + last, rotate_right(b + first + last, 21) + rotate_right(three, 44) + first};
  }

  enum Slot { kX, kY, kZ, kV0, kV1, kW0, kW1 };

  [[nodiscard]] Values absorb(Value offset, const Values& s, const Arg& factor,
                              int64_t weight) const {
    Value x = rotate_right(s[kX] + s[kY] + s[kV0] + text_.read(offset + 8), 37) * factor;
    Value y = rotate_right(s[kY] + s[kV1] + text_.read(offset + 48), 42) * factor;
    x = x ^ (s[kW1] * weight);
    y = y + s[kV0] * weight + text_.read(offset + 40);
    const Value z = rotate_right(s[kZ] + s[kW0], 33) * factor;
    const Values v = weak_hash(offset, s[kV1] * factor, x + s[kW0]);
    return chain({z, y, x}, v, weak_hash(offset + 32, z + s[kW1], y + text_.read(offset + 16)));
  }

  [[nodiscard]] Value in_blocks() const {
    const Value seed = b_.scalar(DType::kI64, 81);
    const Value zero = b_.scalar(DType::kI64, 0);
    const Value y = seed * kFarm1 + 113;
    const Values start{seed * kFarm2 + text_.read(0), y, shift_mix(y * kFarm2 + 113) * kFarm2};
    Values s = text_.for_each_block(
        kFarmBlock, 1, chain(start, Values(4, zero)),
        [&](Value offset, const Values& now) { return absorb(offset, now, kFarm1, 1); });
    const Value factor = b_.apply(Op::kBitAnd, s[kZ], 0xff) * 2 + kFarm1;
    s[kW0] = s[kW0] + b_.apply(Op::kBitAnd, length_ - 1, kFarmBlock - 1);
    s[kV0] = s[kV0] + s[kW0];
    s[kW0] = s[kW0] + s[kV0];
    s = absorb(length_ - kFarmBlock, s, factor, 9);
    const Value first = hash_pair(s[kV0], s[kW0], factor) + shift_mix(s[kY]) * kFarm0 + s[kZ];
    return hash_pair(first, hash_pair(s[kV1], s[kW1], factor) + s[kX], factor);
  }

  Builder& b_;
  Message text_;
  Value length_ = text_.length();
  Value factor_ = length_ * 2 + kFarm2;
};

}  // namespace
}  // namespace hashing

Value fingerprint(Builder& b, Value strings) {
  return b.reshape(hashing::FarmHash(b, strings).hash(), strings.shape());
}

}  // namespace tensorferry::lowering

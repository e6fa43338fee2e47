#include "import/lowering/hashing.h"

#include <bit>

namespace tensorferry::lowering::hashing {
namespace {

constexpr int64_t kWordBytes = 8;
constexpr int64_t kMostUnrolledBlocks = 8;

Value shift_right(Value x, int count) {
  Builder& b = *x.node->builder;
  return b.apply(Op::kBitAnd, b.apply(Op::kShiftRight, x, count), bits(UINT64_MAX >> count));
}

}  // namespace

Value operator^(Value x, const Arg& y) { return x.node->builder->apply(Op::kBitXor, x, y); }

Value shift_mix(Value x) { return x ^ shift_right(x, 47); }

Value rotate_right(Value x, int count) {
  const Value low = shift_right(x, count);
  return low + x * bits(uint64_t{1} << (64 - count));
}

Message::Message(Builder& b, Value strings) : b_(b) {
  const Spelling text = spell(b, strings);
  start_ = b.flatten(text.starts) + kSlack;
  length_ = b.flatten(text.lengths);
  longest_ = text.longest;
  // Unlike a padding, a concatenation folds at any size.
  const Value slack = b.full(DType::kI64, {kSlack + kWordBytes}, 0);
  words_ = {b.concat({b.slice_axis(slack, 0, 0, kSlack), text.bytes, slack}, 0)};
  for (int64_t bytes = 1; bytes < kWordBytes; bytes *= 2) {
    const Value halves = words_.back();
    const Dim count = halves.dim(0) - bytes;
    const Value high = b.slice_axis(halves, 0, bytes, count) * (int64_t{1} << (8 * bytes));
    words_.push_back(b.slice_axis(halves, 0, 0, count) + high);
  }
}

Value Message::read(const Arg& offset, int bytes) const {
  return b_.gather(words_.at(std::countr_zero(static_cast<unsigned>(bytes))), start_ + offset, 0);
}

Value Message::tail() const {
  Dims limits;
  for (int bytes = 0; bytes < kWordBytes; ++bytes) limits.emplace_back(int64_t{1} << (8 * bytes));
  const Value count = b_.apply(Op::kFloorMod, length_, kWordBytes);
  const Value word = read(length_ - count);
  return b_.apply(Op::kFloorMod, word, b_.gather(b_.vector(limits), count, 0));
}

Values Message::for_each_block(int64_t size, int64_t spare, Values state,
                               const std::function<Values(Value, const Values&)>& absorb) const {
  const auto turn = [&](Value block, const Values& now) {
    const Value is_there = b_.less_equal((block + 1) * size + spare, length_);
    Values next = absorb(b_.select(is_there, block * size, 0), now);
    for (size_t i = 0; i < next.size(); ++i) next[i] = b_.select(is_there, next[i], now[i]);
    return next;
  };
  for (Value& word : state) word = b_.broadcast_to(word, length_.shape());
  const Dim count = floor_div(max(longest_ - spare, 0), size);
  if (!count.is_constant() || count.value() > kMostUnrolledBlocks) {
    return b_.for_loop(count, state, turn);
  }
  for (int64_t block = 0; block < count.value(); ++block) {
    state = turn(b_.scalar(DType::kI64, block), state);
  }
  return state;
}

}  // namespace tensorferry::lowering::hashing

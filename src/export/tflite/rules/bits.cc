// TFLite has only an exclusive or and a right shift, of 32 bits at most. Wider integers go through
// them as two words.
#include "export/common/ranks.h"
#include "export/tflite/rules.h"
#include "ir/arithmetic.h"
#include "ir/axes.h"

namespace tensorferry::tflite {
namespace {

constexpr int64_t kBitsInWord = 32;
constexpr int64_t kMostBitwiseAxes = 4;

bool has_two_words(const Node& node) { return bit_width_of(node.type().dtype) > kBitsInWord; }

DType signed_twin(const Node& node) { return has_two_words(node) ? DType::kI64 : DType::kI32; }

/// With a last axis for the lower and the upper word.
Id as_words(Emitter& e, Value x) {
  return e.op(Builtin::kBitcast, {e.id(x)}, {DType::kI32, chain(x.shape(), {2})});
}

Values adapt_xor(Builder& b, const Node& node) {
  if (node.type().dtype != DType::kU32) {
    return fit_elementwise(b, node, kMostBitwiseAxes - (has_two_words(node) ? 1 : 0));
  }
  const Value x = b.cast(node.input(0), DType::kI32);
  return {b.cast(b.apply(node.op, x, b.cast(node.input(1), DType::kI32)), DType::kU32)};
}

Ids emit_xor(Emitter& e, const Node& node) {
  if (!has_two_words(node)) return {e.op(Builtin::kBitwiseXor, e.ids(node.inputs), node.type())};
  const Id words =
      e.op(Builtin::kBitwiseXor, {as_words(e, node.input(0)), as_words(e, node.input(1))},
           {DType::kI32, chain(node.type().shape, {2})});
  return {e.op(Builtin::kBitcast, {words}, node.type())};
}

/// A constant mask is mostly a run of bits, which decomposes into less.
bool has_no_mask(const Node& node, DType /*dtype*/) {
  return !node.input(0).single_number() && !node.input(1).single_number();
}

/// The carries of a sum are the common bits, one place up. That of the signs is lost.
Values adapt_and(Builder& b, const Node& node) {
  const DType dtype = signed_twin(node);
  const Value x = b.cast(node.input(0), dtype);
  const Value y = b.cast(node.input(1), dtype);
  const Value sum = x + y;
  const Value carries = sum - b.apply(Op::kBitXor, x, y);
  const Value bits = b.cast(carries, has_two_words(node) ? DType::kU64 : DType::kU32);
  const Value low = b.cast(b.apply(Op::kShiftRight, bits, 1), dtype);
  const Value sign = b.cast(b.less(b.max(x, y), 0), dtype);
  return {b.cast(low + sign * (has_two_words(node) ? INT64_MIN : INT32_MIN), node.type().dtype)};
}

bool can_shift(const Node& node, DType dtype) {
  const bool is_fixed = node.input(1).single_number() && node.input(1).rank() == 0;
  return dtype == DType::kI32 || (dtype == node.type().dtype && (dtype == DType::kU32 || is_fixed));
}

/// Two words are shifted only by one of them.
Values adapt_shift(Builder& b, const Node& node) {
  if (!has_two_words(node)) return fit_elementwise(b, node, kMostBitwiseAxes);
  const Value x = node.input(0);
  const int64_t count = node.input(1).constant()->ints().front();
  if (count == kBitsInWord) return {};
  if (count == 0) return {x};
  const auto shifted_word = [&](Value wide, DType word, int64_t by) {
    return b.cast(b.apply(node.op, b.cast(wide, word), by), x.dtype());
  };
  const Value high = b.apply(node.op, x, kBitsInWord);
  if (count > kBitsInWord) {
    return {shifted_word(high, is_unsigned(x.dtype()) ? DType::kU32 : DType::kI32,
                         count - kBitsInWord)};
  }
  const Value upper = high * (int64_t{1} << (kBitsInWord - count));
  return {upper + shifted_word(x, DType::kU32, count)};
}

Ids emit_shift(Emitter& e, const Node& node) {
  if (!has_two_words(node)) return {e.op(Builtin::kRightShift, e.ids(node.inputs), node.type())};
  const Value x = node.input(0);
  const Id high = e.op(Builtin::kGather, {as_words(e, x), e.sizes({}, {1})},
                       {DType::kI32, x.shape()}, {{GatherSlot::kAxis, field(x.rank())}});
  return {e.cast(is_unsigned(x.dtype()) ? e.cast(high, DType::kU32) : high, DType::kI64)};
}

}  // namespace

void add_bit_rules(Rules& rules) {
  constexpr DTypes kWords = dtypes(DType::kI32, DType::kU32, DType::kI64, DType::kU64);
  rules[Op::kBitXor] = {Builtin::kBitwiseXor, kWords, emit_xor, nullptr, adapt_xor};
  rules[Op::kBitAnd] = {Builtin::kBitwiseXor, kWords, nullptr, has_no_mask, adapt_and};
  rules[Op::kShiftRight] = {Builtin::kRightShift, kWords, emit_shift, can_shift, adapt_shift};
}

}  // namespace tensorferry::tflite

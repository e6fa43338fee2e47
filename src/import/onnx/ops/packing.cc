// Codes of a few bits, packed into words. The lowest bit and the lowest digit come first.
#include <bit>

#include "import/onnx/registry.h"
#include "support/checked.h"

namespace tensorferry::onnx {
namespace {

/// Numbers that are written with so many digits.
class Digits {
 public:
  Digits(int64_t radix, int64_t count) : radix_(radix) {
    require(2 <= radix && radix <= 256 && count > 0, "there are no {} digits of radix {}", count,
            radix);
    powers_ = {1};
    while (std::ssize(powers_) < count) powers_.push_back(checked_mul(powers_.back(), radix));
  }

  [[nodiscard]] int64_t count() const { return std::ssize(powers_); }
  [[nodiscard]] int64_t bit_width() const {
    return static_cast<int64_t>(std::bit_width<uint64_t>(checked_mul(powers_.back(), radix_) - 1));
  }
  /// Each run along the last axis as one number. Zeros complete the last.
  [[nodiscard]] Value joined(Builder& b, Value digits) const {
    const Dim numbers = ceil_div(digits.dim(-1), count());
    const Value whole = b.pad_axis(digits, -1, 0, numbers * count() - digits.dim(-1));
    const Value runs = b.reshape_axes(whole, -1, 1, {numbers, count()});
    return b.reduce(Op::kReduceSum, runs * b.vector(to_dims(powers_)), {-1});
  }
  /// The reverse, up to `length` digits.
  [[nodiscard]] Value spelt(Builder& b, Value numbers, Dim length) const {
    const Value shifted = b.unsqueeze(numbers, -1) / b.vector(to_dims(powers_));
    const Value runs = b.apply(Op::kFloorMod, shifted, radix_);
    return b.slice_axis(b.reshape_axes(runs, -2, 2, {numbers.dim(-1) * count()}), -1, 0, length);
  }

 private:
  int64_t radix_;
  Ints powers_;
};

Digits codes_of(const SourceNode& node) {
  if (!node.has("bits")) return {node.integer("radix"), node.integer("group_size")};
  const int64_t bits = node.integer("bits");
  require(1 <= bits && bits <= 8, "a code has {} bits", bits);
  return {int64_t{1} << bits, 1};
}

Digits bits_of_word(DType dtype) {
  require(dtype == DType::kU8 || dtype == DType::kU32, "a word is {}", name_of(dtype));
  return {2, dtype == DType::kU8 ? 8 : 32};
}

Value pack_codes(Builder& b, const SourceNode& node) {
  const int64_t axis = node.integer("axis", -1);
  const DType word = node.dtype("output_type", DType::kU8);
  const Digits codes = codes_of(node);
  const Value groups = codes.joined(b, b.cast(b.move_axis(node.input(0), axis, -1), DType::kI64));
  const Value bits =
      Digits(2, codes.bit_width()).spelt(b, groups, groups.dim(-1) * codes.bit_width());
  return b.move_axis(b.cast(bits_of_word(word).joined(b, bits), word), -1, axis);
}

Value unpack_codes(Builder& b, const SourceNode& node) {
  const int64_t axis = node.integer("axis", -1);
  const Value words = b.move_axis(node.input(0), axis, -1);
  const Digits codes = codes_of(node);
  const Dim count = node.dim(1, {.lower = 0});
  const Dim used = ceil_div(count, codes.count()) * codes.bit_width();
  const Value bits = bits_of_word(words.dtype()).spelt(b, b.cast(words, DType::kI64), used);
  const Value groups = Digits(2, codes.bit_width()).joined(b, bits);
  return b.move_axis(b.cast(codes.spelt(b, groups, count), DType::kU8), -1, axis);
}

}  // namespace

void register_packing(Registry& ops) {
  ops.add("Pack", pack_codes);
  ops.add("Unpack", unpack_codes);
}

}  // namespace tensorferry::onnx

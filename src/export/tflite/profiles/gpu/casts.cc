// Inside a shader, every number has 32 bits. So a cast to fewer must wrap or round by itself.
#include "export/tflite/profiles/gpu/parts.h"
#include "ir/families/float_format.h"
#include "ir/families/guarded.h"
#include "ir/families/quantization.h"

namespace tensorferry::tflite::gpu {
namespace {

Value wrapped_into(Builder& b, Value x, DType dtype) {
  const auto [lowest, highest] = integer_range(dtype);
  return b.apply(Op::kFloorMod, b.cast(x, DType::kI32) - lowest, highest - lowest + 1) + lowest;
}

/// It saturates, since storing an overflow spoils the next element too.
Value rounded_to_half(Builder& b, Value x) {
  constexpr double kLeastNormal = 0x1p-14;
  constexpr double kLeastStep = 0x1p-24;
  constexpr double kLargest = 0x1.ffcp15;
  const Value normal =
      rounded_to_bits(b.clamp(x, -kLargest, kLargest), FloatFormat(DType::kF16).fraction_bits);
  const Value tiny = b.apply(Op::kRound, x * (1 / kLeastStep)) * kLeastStep;
  return b.select(b.less(b.apply(Op::kAbs, x), kLeastNormal), tiny, normal);
}

Values cast_in_full(Builder& b, const Node& node) {
  const Value x = node.input(0);
  const DType to = node.type().dtype;
  // These either stand between narrowed values and the ops that want int64 indices, and are not
  // written, or are refused.
  if (size_of(to) == sizeof(int64_t) || size_of(x.dtype()) == sizeof(int64_t)) return {};
  if (!node.has(NodeFlag::kGuarded) && !holds_all(to, x.dtype())) {
    if ((kBytes & dtypes(to)) != 0 && is_integer(x.dtype())) {
      return make_guarded(b, node.op, {wrapped_into(b, x, to)}, node.attrs);
    }
    if (to == DType::kF16) {
      return make_guarded(b, node.op, {rounded_to_half(b, b.cast(x, DType::kF32))}, node.attrs);
    }
  }
  return fit_rank(b, node, kFourAxes);
}

/// QUANTIZE and DEQUANTIZE take no int16. Weights are widened in the file.
bool has_bytes_or_weights(const Node& node, DType /*dtype*/) {
  const DType integers = node.op == Op::kQuantize ? node.type().dtype : node.input(0).dtype();
  return size_of(integers) == 1 || is_weights(node.input(0));
}

}  // namespace

Value rounded_to_bits(Value x, int64_t bits) {
  // Veltkamp's splitting.
  const int64_t dropped = FloatFormat(DType::kF32).fraction_bits - bits;
  const Value magnified = x * ((int64_t{1} << dropped) + 1);
  return magnified - (magnified - x);
}

void add_cast_forms(Restrictions& restrictions) {
  restrictions[Op::kBitcast].dtypes = 0;  // Its shader breaks once the next op is merged into it.
  restrictions[Op::kCast].adapt = cast_in_full;
  restrictions[Op::kQuantize].supports = has_bytes_or_weights;
  restrictions[Op::kDequantize].supports = has_bytes_or_weights;
}

}  // namespace tensorferry::tflite::gpu

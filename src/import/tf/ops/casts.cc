// Changes of dtype, by value and by bit pattern. Targets cannot reinterpret bits, so the fields of
// a float are worked out in float64, where every step is exact.
#include <cmath>
#include <numbers>

#include "import/tf/constants.h"
#include "import/tf/importer.h"
#include "import/tf/registry.h"
#include "ir/arithmetic.h"
#include "ir/axes.h"

namespace tensorferry::tf {
namespace {

struct FloatFormat {
  explicit FloatFormat(DType dtype)
      : width(bit_width_of(dtype)),
        fraction_bits(dtype == DType::kBF16  ? 7
                      : dtype == DType::kF16 ? 10
                      : dtype == DType::kF32 ? 23
                                             : 52) {}

  [[nodiscard]] int64_t bias() const { return (int64_t{1} << (width - fraction_bits - 2)) - 1; }
  /// What a step of the exponent adds to the bit pattern.
  [[nodiscard]] int64_t binade() const { return int64_t{1} << fraction_bits; }
  [[nodiscard]] int64_t infinity() const { return (2 * bias() + 1) * binade(); }
  /// As a signed integer of this width.
  [[nodiscard]] int64_t sign_bit() const { return INT64_MIN >> (64 - width); }

  int64_t width;
  int64_t fraction_bits;
};

Value two_to_the(Builder& b, Value exponent) { return b.apply(Op::kPow, 2.0, exponent); }

/// floor(log2(|x|)), within the exponents of normal numbers.
Value exponent_of(Builder& b, Value x, const FloatFormat& format) {
  const Value size = b.apply(Op::kAbs, x);
  const Value nearest = b.apply(Op::kRound, b.apply(Op::kLog, size) * std::numbers::log2e);
  const Value exponent = nearest - b.cast(b.less(size, two_to_the(b, nearest)), x.dtype());
  return b.clamp(exponent, 1 - format.bias(), format.bias());
}

/// Truncate clears the fraction bits that the new type lacks, and only for these pairs.
Value cast_to(Builder& b, const SourceNode& node, DType to) {
  const DType from = node.input(0).dtype();
  const bool truncates = (from == DType::kF32 && (to == DType::kF16 || to == DType::kBF16)) ||
                         (from == DType::kF64 && (to == DType::kF16 || to == DType::kF32));
  if (!truncates || !node.flag("Truncate")) return b.cast(node.input(0), to);
  const Value x = b.cast(node.input(0), DType::kF64);
  // A subnormal unit could be flushed to 0, and what is that small becomes 0 anyway.
  constexpr int kLowestExponent = -900;
  const Value exponent = b.max(exponent_of(b, x, FloatFormat(from)), kLowestExponent);
  const Value unit = two_to_the(b, exponent - FloatFormat(to).fraction_bits);
  return b.cast(round_towards_zero(b, x / unit) * unit, to);
}

Operand cast(Builder& b, const SourceNode& node) {
  const DataType type = node.type("DstT");
  const Value x = cast_to(b, node, element_dtype(type));
  return is_complex(type) ? Operand::complex(x, b.full(x.dtype(), x.shape(), 0)) : x;
}

/// An int64 whose low bits are those of `value`.
Value encode(Builder& b, Value value) {
  if (!is_float(value.dtype())) return b.cast(value, DType::kI64);
  const FloatFormat format(value.dtype());
  const Value x = b.cast(value, DType::kF64);
  const Value size = b.apply(Op::kAbs, x);
  const Value exponent = exponent_of(b, x, format);
  // The leading 1 of a normal number carries into the exponent's field.
  const Value finite = b.cast(exponent + (format.bias() - 1), DType::kI64) * format.binade() +
                       b.cast(size / two_to_the(b, exponent) * format.binade(), DType::kI64);
  const Value special =
      b.cast(b.apply(Op::kIsNan, x), DType::kI64) * (format.binade() / 2) + format.infinity();
  return b.select(b.less(size, HUGE_VAL), finite, special) +
         b.cast(has_sign_bit(b, x), DType::kI64) * format.sign_bit();
}

Value decode(Builder& b, Value bits, DType dtype) {
  if (!is_float(dtype)) return b.cast(bits, dtype);
  const FloatFormat format(dtype);
  const DType same_width = format.width == 16   ? DType::kI16
                           : format.width == 32 ? DType::kI32
                                                : DType::kI64;
  bits = b.cast(b.cast(bits, same_width), DType::kI64);
  const Value is_negative = b.less(bits, 0);
  const Value magnitude = bits - b.cast(is_negative, DType::kI64) * format.sign_bit();
  const Value binades = b.max(magnitude / format.binade() - 1, 0);
  const Value significand = b.cast(magnitude - binades * format.binade(), DType::kF64);
  // The exponent of infinity makes the product overflow, here or in the last cast.
  const Value size = significand / format.binade() *
                     two_to_the(b, b.cast(binades + (1 - format.bias()), DType::kF64));
  const Value sign = 1 - b.cast(is_negative, DType::kF64) * 2;
  return b.cast(b.select(b.less(format.infinity(), magnitude), NAN, size) * sign, dtype);
}

constexpr std::string_view kNanBits = "the sign and payload of a NaN are not kept";

/// A wider type takes up the last axis, and a narrower one adds an axis.
Value bitcast(Builder& b, const SourceNode& node) {
  const Value x = node.input(0);
  const DType to = node.dtype("type");
  const int64_t from_width = bit_width_of(x.dtype());
  const int64_t to_width = bit_width_of(to);
  require(from_width > 0 && to_width > 0, "strings have no bit pattern");
  if (x.dtype() == to) return x;
  Dims shape = x.shape();
  if (from_width > to_width) shape.emplace_back(from_width / to_width);
  if (from_width < to_width) {
    require(!never_equal(x.dim(-1), to_width / from_width), "the last axis of {} is not one {}",
            to_string(x.type()), name_of(to));
    shape.pop_back();
  }
  if (x.constant() != nullptr) return b.constant({to, to_ints(shape), x.constant()->bytes()});

  if (is_float(x.dtype()) || is_float(to)) {
    node.importer().note(fmt::format(
        "in Bitcast, {}, nor is a subnormal number by a runtime that flushes those to 0",
        kNanBits));
  }
  Value bits = encode(b, x);
  if (from_width > to_width) bits = split_bits(b, bits, from_width, to_width);
  if (from_width < to_width) {
    const Value groups = b.apply(Op::kFloorMod, bits, int64_t{1} << from_width);
    bits = join_bits(b, groups, to_width, from_width);
  }
  return decode(b, bits, to);
}

}  // namespace

void register_cast_ops(Registry& ops) {
  ops.add("Cast", cast);
  ops.add("Bitcast", bitcast, {.limits = kNanBits});
}

}  // namespace tensorferry::tf

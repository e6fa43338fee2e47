// Elementwise ops, and layers.
#include <cmath>
#include <numbers>

#include "export/tflite/profiles/micro/parts.h"
#include "export/tflite/rules.h"
#include "ir/families/guarded.h"
#include "ir/families/quantization.h"
#include "ir/families/spatial.h"

namespace tensorferry::tflite::micro {
namespace {

/// A whole power from a table, which is exact, times the rest.
Value power_of_two(Builder& b, Value y) {
  // Float32 holds none beyond these.
  constexpr int64_t kLowest = -150;
  constexpr int64_t kHighest = 128;
  Reals powers;
  for (int exponent = kLowest; exponent <= kHighest; ++exponent)
    powers.push_back(std::exp2(exponent));
  const Value table = b.constant(Tensor::of_reals(DType::kF32, {std::ssize(powers)}, powers));
  const Value bounded = b.clamp(y, kLowest, kHighest);
  const Value whole = b.apply(Op::kFloor, b.select(b.equal(y, y), bounded, 0));
  return b.gather(table, b.cast(whole - kLowest, DType::kI32), 0) *
         b.apply(Op::kExp, (bounded - whole) * std::numbers::ln2);
}

/// The magnitude is exp(y * log|x|). The rest gives the signs and the corners of C's pow.
Values power_by_logarithm(Builder& b, const Node& node) {
  if (is_multiplied_out(node)) return {};
  const Value x = node.input(0);
  const Value y = node.input(1);
  if (x.single_number() == 2.0) return {b.reshape(power_of_two(b, y), node.type().shape)};
  if (node.has(NodeFlag::kExact)) {
    throw Refusal(
        "TFLite Micro has no POW, and what reads this power would notice the last bits in which "
        "exp and log differ from it",
        "cut it away with --inputs or --outputs");
  }
  const Value base = b.apply(Op::kAbs, x);
  const Value magnitude =
      b.select(b.equal(base, 1) | b.equal(y, 0), 1, b.apply(Op::kExp, y * b.apply(Op::kLog, base)));
  const Value is_odd = b.equal(b.apply(Op::kFloorMod, y, 2), 1);
  const Value has_sign = b.less(x, 0) | b.less(1 / x, 0);
  const Value has_no_root =
      b.less(x, 0) & b.less(-HUGE_VAL, x) & b.not_equal(b.apply(Op::kFloor, y), y);
  return {b.select(has_no_root, NAN, b.select(has_sign & is_odd, -magnitude, magnitude))};
}

/// The sum of each operand times 0 or 1.
Values select_integers(Builder& b, const Node& node) {
  if (node.type().dtype != DType::kI32) return {};
  const Value first = b.cast(node.input(0), DType::kI32);
  return {first * node.input(1) + (1 - first) * node.input(2)};
}

bool reads_quantized_bytes(const Node& node, DType /*dtype*/) {
  const Value x = node.input(0);
  return x.is(Op::kDequantize) && size_of(x.input(0).dtype()) == 1 &&
         !quantization_of(*x.node).is_per_axis();
}

Values tabulate(Builder& b, const Node& node) {
  return {tabulated(b, node.op, node.input(0), node.attrs)};
}

/// Quantizes a table, and not what is read from it.
Values quantize_table(Builder& b, const Node& node) {
  const Value x = node.input(0);
  if (!x.is(Op::kGather) || x.input(0).constant() == nullptr || size_of(node.type().dtype) != 1)
    return {};
  return {b.make(Op::kGather, {b.make(node.op, {x.input(0)}, node.attrs), x.input(1)}, x.attrs())};
}

/// The C library computes them, so large angles need no branch of their own.
Values leave_wave_to_kernel(Builder& b, const Node& node) {
  return node.has(NodeFlag::kGuarded) ? Values()
                                      : make_guarded(b, node.op, node.inputs, node.attrs);
}

/// Below -9, LOGISTIC gives exp(x), which has only four digits right.
bool is_gate_or_quantized(const Node& node, DType /*dtype*/) {
  return node.has(NodeFlag::kGate) || node.input(0).is(Op::kDequantize);
}

bool is_relu6(const Node& node, DType /*dtype*/) { return node.input(1).single_number() == 0.0; }

bool is_at_most_planar(const Node& node, DType /*dtype*/) { return window_of(node).size() <= 2; }

}  // namespace

void add_arithmetic_forms(Restrictions& restrictions) {
  // LiteRT's rules spell these with kernels that Micro lacks, or for XNNPACK's sake.
  for (const Op op : {Op::kAtan, Op::kLog1p, Op::kRandom}) restrictions[op].dtypes = 0;
  restrictions[Op::kRem].dtypes = kFloat;
  restrictions[Op::kClamp].supports = is_relu6;
  restrictions[Op::kSigmoid].supports = is_gate_or_quantized;
  restrictions[Op::kConv].supports = is_at_most_planar;
  restrictions[Op::kSin].adapt = restrictions[Op::kCos].adapt = leave_wave_to_kernel;
  restrictions[Op::kPow] = {.dtypes = kFloat, .adapt = power_by_logarithm};
  restrictions[Op::kGelu] = {
      .dtypes = kFloat, .supports = reads_quantized_bytes, .adapt = tabulate};
  restrictions[Op::kQuantize].adapt = quantize_table;
  restrictions[Op::kDequantize].dtypes = kAnyDType;  // Weights are widened in the file.
  restrictions[Op::kSelect].dtypes |= dtypes(DType::kI32);
  restrictions[Op::kSelect].adapt = select_integers;
}

}  // namespace tensorferry::tflite::micro

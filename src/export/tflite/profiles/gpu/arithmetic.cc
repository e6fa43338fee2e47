// Elementwise ops. A shader promises little about its functions near their zeros and corners.
#include <cmath>
#include <numbers>

#include "export/tflite/profiles/gpu/parts.h"
#include "ir/families/guarded.h"

namespace tensorferry::tflite::gpu {
namespace {

/// `x` as the sum of two numbers of 12 bits, whose products with others like them are exact.
Values halves_of(Value x) {
  const Value high = rounded_to_bits(x, 11);
  return {high, x - high};
}

/// x / pi less an even number, as a multiple of 2^-12 and a small rest, however large the angle.
Values half_turns_in(Builder& b, Value angle) {
  Reals inverse_pi{0x517, 0xcc1, 0xb72, 0x722, 0x0a9, 0x4fe, 0x13a, 0xbe8, 0xfa9, 0xa6e};
  for (size_t i = 0; i < inverse_pi.size(); ++i) inverse_pi[i] /= std::exp2(12.0 * (i + 1));
  const Value column = b.clamp(b.reshape(angle, {1, angle.size(), 1}), -0x1p112, 0x1p112);
  const Value products =
      b.concat(halves_of(column), 0) *
      b.constant(Tensor::of_reals(DType::kF32, {std::ssize(inverse_pi)}, inverse_pi));
  const Value terms = products - b.apply(Op::kRound, products * 0.5) * 2;
  const Value coarse = b.apply(Op::kRound, terms * 0x1p12) * 0x1p-12;
  const auto total = [&](Value x) {
    return b.reshape(b.reduce(Op::kReduceSum, x, {0, 2}), angle.shape());
  };
  return {total(coarse), total(terms - coarse)};
}

/// A shader's sine may be off by 5e-4. This is Taylor's series, round the nearest zero.
Values wave_by_series(Builder& b, const Node& node) {
  const bool is_cosine = node.op == Op::kCos;
  const Values turns = half_turns_in(b, node.input(0));
  const Value index = b.apply(is_cosine ? Op::kCeil : Op::kRound, turns[0]);
  const Value zero = is_cosine ? index - 0.5 : index;
  const Value angle = (turns[0] - zero + turns[1]) * std::numbers::pi;
  const Value square = angle * angle;
  Value series = 1 - square * (1.0 / (12 * 13));
  for (int power = 10; power > 0; power -= 2) {
    series = 1 - square * (1.0 / (power * (power + 1))) * series;
  }
  return {angle * series * (1 - b.apply(Op::kFloorMod, index, 2) * 2)};
}

/// Near 0, the kernel is off by more than its result. That lies between x and x - x^3 / 3.
Values tanh_within_bounds(Builder& b, const Node& node) {
  const Value x = node.input(0);
  if (node.has(NodeFlag::kGuarded)) return {};
  const Value bent = x * (1 - x * x * (1.0 / 3));
  const Value rough = make_guarded(b, node.op, {x}, node.attrs).front();
  return {b.min(b.max(rough, b.min(x, bent)), b.max(x, bent))};
}

/// A shader's compiler cancels the y of x / y * y, and with it two roundings.
Values keep_from_cancelling(Builder& /*b*/, const Node& node) {
  const auto undoes = [](Value x, Value y) { return x.is(Op::kDiv) && x.input(1) == y; };
  const Value x = node.input(0);
  const Value y = node.input(1);
  if (!node.has(NodeFlag::kExact) || !(undoes(x, y) || undoes(y, x))) return {};
  return {-x * -y};
}

/// The kernel goes by the logarithm, even of 0, and loses the sign.
Values power_of_magnitude(Builder& b, const Node& node) {
  if (is_multiplied_out(node) || node.has(NodeFlag::kGuarded)) return {};
  const Value x = node.input(0);
  const Value y = node.input(1);
  const Value power = make_guarded(b, node.op, {b.apply(Op::kAbs, x), y}, node.attrs).front();
  const Value is_odd = b.equal(b.apply(Op::kFloorMod, y, 2), 1);
  const Value with_sign = b.select(b.less(x, 0) & is_odd, -power, power);
  const Value of_zero = b.select(b.less(0, y), b.scalar(x.dtype(), 0), HUGE_VAL);
  return {b.select(b.equal(y, 0), 1, b.select(b.equal(x, 0), of_zero, with_sign))};
}

bool is_power_of_two(Value x) {
  int exponent = 0;
  return std::fabs(std::frexp(x.single_number().value_or(0), &exponent)) == 0.5;
}

/// The kernel rounds the multiple of y that it takes away. In halves, those products are exact.
Values exact_remainder(Builder& b, const Node& node) {
  const Value x = node.input(0);
  const Value y = node.input(1);
  if (!is_float(x.dtype()) || is_power_of_two(y)) return {};
  // Between magnitudes, each step cancels the leading bits of what is left.
  const Value divisor = b.apply(Op::kAbs, y);
  Value rest = b.apply(Op::kAbs, x);
  const Values times = halves_of(b.apply(Op::kFloor, rest / divisor));
  for (const Value piece : halves_of(divisor)) rest = rest - times[0] * piece - times[1] * piece;
  // The quotient may have been rounded past a whole number.
  rest = b.select(b.less(rest, 0), rest + divisor, rest);
  rest = b.select(b.less_equal(divisor, rest), rest - divisor, rest);
  const Value wraps = b.not_equal(b.less(x, 0), b.less(y, 0)) & b.less(0, rest);
  const Value truncated = b.select(b.less(x, 0), -rest, rest);
  return {b.select(wraps, truncated + y, truncated)};
}

/// LEAKY_RELU takes the larger of x and its multiple. PRELU wants a constant for each channel.
bool leaks_rightly(const Node& node, DType /*dtype*/) {
  if (const auto alpha = node.as<LeakyReluAttrs>().alpha; node.inputs.size() == 1) {
    return alpha >= 0.0 && alpha <= 1.0;
  }
  const Value x = node.input(0);
  const Value slopes = node.input(1);
  return slopes.constant() != nullptr && x.rank() > 0 && slopes.rank() > 0 &&
         slopes.size() == x.dim(-1) && slopes.dim(-1) == x.dim(-1);
}

/// SELECT_V2 stretches only its condition, and a constant of one element.
Values stretch_choices(Builder& b, const Node& node) {
  Values inputs = node.inputs;
  for (Value& choice : std::span(inputs).subspan(1)) {
    if (!choice.single_number()) choice = b.broadcast_to(choice, node.type().shape);
  }
  return inputs == node.inputs ? Values() : b.make_all(node.op, inputs, node.attrs);
}

}  // namespace

void add_arithmetic_forms(Restrictions& restrictions) {
  // ATAN2 mistakes the signs of zeros.
  for (const Op op : {Op::kAtan, Op::kAtan2, Op::kBitAnd, Op::kBitXor, Op::kLogSoftmax}) {
    restrictions[op].dtypes = 0;
  }
  restrictions[Op::kSin].adapt = restrictions[Op::kCos].adapt = wave_by_series;
  restrictions[Op::kTanh].adapt = tanh_within_bounds;
  restrictions[Op::kMul].adapt = keep_from_cancelling;
  restrictions[Op::kPow].adapt = power_of_magnitude;
  restrictions[Op::kFloorMod].adapt = exact_remainder;
  restrictions[Op::kLeakyRelu].supports = leaks_rightly;
  restrictions[Op::kSelect] = {.dtypes = kWrapping | dtypes(DType::kF64), .adapt = stretch_choices};
}

}  // namespace tensorferry::tflite::gpu

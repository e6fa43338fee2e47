// Functions whose kernels go wrong at the ends of their range, most of them in XNNPACK.
#include <cmath>

#include "export/common/ranks.h"
#include "export/tflite/nan.h"
#include "export/tflite/rules.h"
#include "ir/axes.h"
#include "ir/families/guarded.h"

namespace tensorferry::tflite {
namespace {

constexpr int64_t kMostXnnpackAxes = 6;
/// Up to here, XNNPACK's sine and cosine are off by less than 1e-6.
constexpr double kLargestFastAngle = 1e5;
/// For fewer angles, looking for a large one costs more than the exact kernel.
constexpr int64_t kFewAngles = 1024;
constexpr double kLargestMultipliedPower = 1 << 16;

/// The node on so many axes that XNNPACK leaves it to LiteRT's own kernel.
Id without_xnnpack(Emitter& e, const Node& node) {
  const Builtin builtin = find_rule(node.op)->builtin;
  if (!e.profile().is_litert()) return e.op(builtin, e.ids(node.inputs), node.type());
  const Type tall{DType::kF32, chain(Dims(kMostXnnpackAxes, 1), {product(node.type().shape)})};
  const Id x = e.reshape(e.id(node.input(0)), tall.shape);
  return e.reshape(e.op(builtin, {x}, tall), node.type().shape);
}

/// XNNPACK gives 0 for NaN, and overflows early. This is (exp(x / 2) - 0)^2, with NaN for that 0 if
/// `x` is NaN. Unlike a sum, it does not clamp infinity.
Ids emit_exp(Emitter& e, const Node& node) {
  const Id x = e.id(node.input(0));
  const auto op = [&](Builtin builtin, const Ids& inputs) {
    return e.op(builtin, inputs, node.type());
  };
  if (e.options().assume_finite || !e.profile().is_litert() || !may_be_nan(node.input(0)))
    return {op(Builtin::kExp, {x})};
  const auto number = [&](double value) {
    return e.constant(Tensor::of_reals(DType::kF32, {}, {value}));
  };
  const Id root = op(Builtin::kExp, {op(Builtin::kMul, {x, number(0.5)})});
  const Id zero = op(Builtin::kMinimum, {number(0), op(Builtin::kAbs, {x})});
  return {op(Builtin::kSquaredDifference, {root, zero})};
}

/// As the variance of a normalization is.
bool has_epsilon(Value x) {
  return (x.is(Op::kAdd) || x.is(Op::kMax)) && std::ranges::any_of(x.node->inputs, [](Value term) {
           return term.single_number().value_or(0) > 0;
         });
}

/// XNNPACK's logarithm of NaN or infinity is about 88. Its roots go wrong in the top two binades of
/// float32, its root can miss that of a perfect square by a bit, and its reciprocal root of 0 is
/// NaN.
Ids emit_root_or_log(Emitter& e, const Node& node) {
  const Value x = node.input(0);
  const bool may_be_zero = node.op == Op::kRsqrt && !has_epsilon(x);
  const bool meets_an_end = !e.options().assume_finite &&
                            (node.op == Op::kLog || may_be_zero || node.has(NodeFlag::kAnySize));
  if (!x.is(Op::kDequantize) && (meets_an_end || node.has(NodeFlag::kExact)))
    return {without_xnnpack(e, node)};
  return {e.op(find_rule(node.op)->builtin, {e.id(x)}, node.type())};
}

/// XNNPACK's logarithm is off by 1e-7 near 1, so there this is the series of 2 * atanh(x / (x +
/// 2)).
Values adapt_log1p(Builder& b, const Node& node) {
  const Value x = node.input(0);
  const Value share = x / (x + 2);
  const Value square = share * share;
  // The small part comes last, so that a tiny `x` is not halved away.
  const Value series =
      x - share * (x - square * ((square * (2.0 / 7) + 2.0 / 5) * square + 2.0 / 3));
  // The maximum undoes ADD's clamping of infinity.
  const Value sum = make_guarded(b, Op::kMax, {x + 1, x}).front();
  return {
      b.select(b.less(b.apply(Op::kAbs, x), 0.25), series, b.make(Op::kLog, {sum}, node.attrs))};
}

/// XNNPACK is 40 times faster, but for a large angle gives numbers far beyond 1.
Values adapt_wave(Builder& b, const Node& node) {
  const Value x = node.input(0);
  if (node.has(NodeFlag::kSmallAngles) || node.has(NodeFlag::kGuarded) ||
      always_le(x.size(), kFewAngles))
    return {};
  const AxesAttrs all{.axes = axis_range(0, x.rank())};
  const Value largest = make_guarded(b, Op::kReduceMax, {b.apply(Op::kAbs, x)}, all).front();
  return b.if_else(
      b.less(b.reshape(largest, {}), kLargestFastAngle),
      [&] { return b.make_all(node.op, {x}, Attrs().with(NodeFlag::kSmallAngles)); },
      [&] { return make_guarded(b, node.op, {x}); });
}

Ids emit_wave(Emitter& e, const Node& node) {
  if (!node.has(NodeFlag::kSmallAngles)) return {without_xnnpack(e, node)};
  return {e.op(find_rule(node.op)->builtin, e.ids(node.inputs), node.type())};
}

/// POW multiplies out a single whole exponent, and then clamps infinity even beside XNNPACK.
Values adapt_pow(Builder& b, const Node& node) {
  const Value x = node.input(0);
  const Value y = node.input(1);
  const Dims& shape = node.type().shape;
  if (y.size() == 1 && y.constant() == nullptr && y.shape() != shape) {
    return {b.apply(Op::kPow, x, b.broadcast_to(y, shape))};
  }
  if (!is_multiplied_out(node)) return fit_elementwise(b, node, 4);
  Value power;
  Value square = x;
  for (auto bits = static_cast<int64_t>(y.single_number().value()); bits > 0; bits /= 2) {
    if (bits % 2 == 1) power = power ? power * square : square;
    square = square * square;
  }
  return {b.reshape(power, shape)};
}

}  // namespace

bool is_multiplied_out(const Node& power) {
  const double exponent = power.input(1).single_number().value_or(0);
  return 1 <= exponent && exponent <= kLargestMultipliedPower && exponent == std::floor(exponent);
}

void add_transcendental_rules(Rules& rules) {
  using enum Builtin;
  rules[Op::kExp] = {kExp, kFloat, emit_exp};
  rules[Op::kSqrt] = {kSqrt, kFloat, emit_root_or_log};
  rules[Op::kRsqrt] = {kRsqrt, kFloat, emit_root_or_log};
  rules[Op::kLog] = {kLog, kFloat, emit_root_or_log};
  rules[Op::kLog1p] = {.dtypes = kFloat, .adapt = adapt_log1p};
  rules[Op::kSin] = {kSin, kFloat, emit_wave, nullptr, adapt_wave};
  rules[Op::kCos] = {kCos, kFloat, emit_wave, nullptr, adapt_wave};
  // For integers, it does not wrap.
  rules[Op::kPow] = {.builtin = kPow, .dtypes = kFloat, .adapt = adapt_pow};
}

}  // namespace tensorferry::tflite

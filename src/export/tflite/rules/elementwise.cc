#include "export/common/ranks.h"
#include "export/tflite/rules.h"
#include "ir/families/float_format.h"
#include "ir/families/quantization.h"

namespace tensorferry::tflite {
namespace {

template <int64_t kMostAxes>
Values adapt_elementwise_rank(Builder& b, const Node& node) {
  return fit_elementwise(b, node, kMostAxes);
}

/// The order of uint64 is that of int64, half way round.
Values adapt_order(Builder& b, const Node& node) {
  if (node.input(0).dtype() != DType::kU64) return adapt_elementwise_rank<4>(b, node);
  const auto turned = [&](Value x) { return b.cast(x, DType::kI64) + INT64_MIN; };
  return {b.apply(node.op, turned(node.input(0)), turned(node.input(1)))};
}

/// A bias is fused only as the second operand.
Ids emit_add(Emitter& e, const Node& node) {
  Ids inputs = e.ids(node.inputs);
  if (is_weights(node.input(0))) std::swap(inputs[0], inputs[1]);
  return {e.op(Builtin::kAdd, inputs, node.type())};
}

/// NaN is passed on only from the second operand; see nan.cc.
Ids emit_extreme(Emitter& e, const Node& node) {
  Ids inputs = e.ids(node.inputs);
  if (node.input(1).constant() != nullptr) std::swap(inputs[0], inputs[1]);
  return {e.op(find_rule(node.op)->builtin, inputs, node.type())};
}

Ids emit_cast(Emitter& e, const Node& node) {
  const Value x = node.input(0);
  if (x.is(Op::kIota)) return {e.cast(e.indices(x), node.type().dtype)};
  const Id source = x.dtype() == DType::kF64 ? e.bitcast(e.id(x), DType::kF64) : e.id(x);
  return {e.cast(source, node.type().dtype)};
}

Ids emit_bitcast(Emitter& e, const Node& node) {
  const DType to = node.type().dtype;
  return {e.bitcast(e.id(node.input(0)), to == DType::kF64 ? DType::kI64 : to)};
}

/// No kernel casts uint64, and its bits as an int64 have the wrong value for floats.
Values adapt_cast(Builder& b, const Node& node) {
  const Value x = node.input(0);
  const DType to = node.type().dtype;
  if (!(x.dtype() == DType::kU64 && is_float(to)) && !(to == DType::kU64 && is_float(x.dtype()))) {
    return {};
  }
  const FloatFormat wide(DType::kF64);
  // Float64 is doubled or halved in the field of its exponent.
  const auto scaled = [&](Value real, int64_t binades) {
    return same_bits_as(b, same_bits_as(b, real, DType::kI64) + binades * wide.binade(),
                        DType::kF64);
  };
  if (x.dtype() == DType::kF64) {
    const Value fits = b.less(same_bits_as(b, x, DType::kI64), (wide.bias() + 63) * wide.binade());
    const Value large = b.cast(scaled(x, -1), DType::kI64) * 2;
    return {b.cast(b.select(fits, b.cast(x, DType::kI64), large), to)};
  }
  if (to == DType::kU64) {
    const Value real = b.cast(x, DType::kF32);
    return {b.cast(b.cast(b.select(b.less(real, 0x1p63), real, real - 0x1p64), DType::kI64), to)};
  }
  // A large number is halved, and the bit that it loses still decides ties.
  const Value bits = b.cast(x, DType::kI64);
  const Value half = b.cast(x / 4 * 2 + b.min(b.apply(Op::kRem, x, 4), 1), DType::kI64);
  if (to == DType::kF64) {
    return {b.select(b.less(bits, 0), scaled(b.cast(half, to), 1), b.cast(bits, to))};
  }
  return {b.cast(
      b.select(b.less(bits, 0), b.cast(half, DType::kF32) * 2, b.cast(bits, DType::kF32)), to)};
}

/// The builtin kernel gives 0.0 for -0.3. Rounding up from the smaller of the two keeps the sign,
/// and changes nothing else.
Ids emit_round(Emitter& e, const Node& node) {
  const Id x = e.id(node.input(0));
  const Id rounded = e.op(Builtin::kRound, {x}, node.type());
  return {e.op(Builtin::kCeil, {e.op(Builtin::kMinimum, {rounded, x}, node.type())}, node.type())};
}

Ids emit_leaky_relu(Emitter& e, const Node& node) {
  if (node.inputs.size() > 1) return {e.op(Builtin::kPrelu, e.ids(node.inputs), node.type())};
  return {e.op(Builtin::kLeakyRelu, e.ids(node.inputs), node.type(),
               {{LeakyReluSlot::kAlpha, static_cast<float>(*node.as<LeakyReluAttrs>().alpha)}})};
}

/// PRELU takes four axes at most, and slopes that do not widen its data.
bool can_leak(const Node& node, DType /*dtype*/) {
  const Value x = node.input(0);
  return node.inputs.size() == 1 || (x.rank() <= 4 && x.shape() == node.type().shape);
}

Ids emit_gelu(Emitter& e, const Node& node) {
  return {e.op(Builtin::kGelu, e.ids(node.inputs), node.type(),
               {{GeluSlot::kApproximate, node.as<GeluAttrs>().tanh}})};
}

std::optional<Builtin> clamp_builtin(const Node& node) {
  if (node.type() != node.input(0).type()) return std::nullopt;
  const auto lowest = node.input(1).single_number();
  const auto highest = node.input(2).single_number();
  if (lowest == 0.0 && highest == 6.0) return Builtin::kRelu6;
  return lowest == -1.0 && highest == 1.0 ? std::optional(Builtin::kReluN1To1) : std::nullopt;
}

Ids emit_clamp(Emitter& e, const Node& node) {
  return {e.op(clamp_builtin(node).value(), {e.id(node.input(0))}, node.type())};
}

bool is_activation(const Node& node, DType /*dtype*/) { return clamp_builtin(node).has_value(); }

Values adapt_atan(Builder& b, const Node& node) { return {b.apply(Op::kAtan2, node.input(0), 1)}; }

/// ATAN2 does not broadcast.
Values adapt_atan2(Builder& b, const Node& node) {
  const Dims& shape = node.type().shape;
  if (node.input(0).shape() == node.input(1).shape()) return {};
  return {
      b.apply(node.op, b.broadcast_to(node.input(0), shape), b.broadcast_to(node.input(1), shape))};
}

}  // namespace

void add_elementwise_rules(Rules& rules) {
  using enum Builtin;
  constexpr DTypes kInt32 = dtypes(DType::kI32);
  // clang-format off
  for (const auto& [op, builtin] : std::initializer_list<std::pair<Op, Builtin>>{
      {Op::kFloor, kFloor}, {Op::kCeil, kCeil},
      {Op::kTanh, kTanh}, {Op::kSigmoid, kLogistic}, {Op::kRelu, kRelu}, {Op::kElu, kElu},
      {Op::kHardSwish, kHardSwish}}) {
    rules[op] = {builtin, kFloat};
  }
  // clang-format on
  rules[Op::kRound] = {kRound, kFloat, emit_round};
  rules[Op::kAbs] = {kAbs, kNarrowNumbers};
  rules[Op::kNeg] = {kNeg, kNumbers};
  rules[Op::kSign] = {kSign, kInt32};  // For floats, it turns NaN into 0.
  rules[Op::kNot] = {kLogicalNot, kBool};
  rules[Op::kLeakyRelu] = {kLeakyRelu, kFloat, emit_leaky_relu, can_leak};
  rules[Op::kGelu] = {kGelu, kFloat, emit_gelu};
  rules[Op::kClamp] = {kRelu6, kFloat, emit_clamp, is_activation};
  rules[Op::kCast] = {kCast, kAnyDType, emit_cast, nullptr, adapt_cast};
  rules[Op::kBitcast] = {kBitcast, kAnyDType, emit_bitcast};
  rules[Op::kAtan] = {.dtypes = kFloat, .adapt = adapt_atan};
  rules[Op::kAtan2] = {.builtin = kAtan2, .dtypes = kFloat, .adapt = adapt_atan2};

  const auto broadcasting = [&](Op op, Builtin builtin, DTypes taken, auto adapt) {
    rules[op] = {.builtin = builtin, .dtypes = taken, .adapt = adapt};
  };
  broadcasting(Op::kAdd, kAdd, kWrapping, adapt_elementwise_rank<5>);
  broadcasting(Op::kSub, kSub, kWrapping, adapt_elementwise_rank<5>);
  broadcasting(Op::kMul, kMul, kWrapping, adapt_elementwise_rank<5>);
  broadcasting(Op::kMin, kMinimum, kNumbers, adapt_elementwise_rank<5>);
  broadcasting(Op::kMax, kMaximum, kNumbers, adapt_elementwise_rank<5>);
  broadcasting(Op::kAnd, kLogicalAnd, kBool, adapt_elementwise_rank<4>);
  broadcasting(Op::kOr, kLogicalOr, kBool, adapt_elementwise_rank<4>);
  broadcasting(Op::kXor, kNotEqual, kBool, adapt_elementwise_rank<4>);
  broadcasting(Op::kEqual, kEqual, kWrapping | kBool | dtypes(DType::kString),
               adapt_elementwise_rank<4>);
  broadcasting(Op::kLess, kLess, kWrapping, adapt_order);
  broadcasting(Op::kLessEqual, kLessEqual, kWrapping, adapt_order);
  broadcasting(Op::kSelect, kSelect, kMovableQuantized, adapt_elementwise_rank<4>);
  rules[Op::kAdd].emit = emit_add;
  rules[Op::kMin].emit = rules[Op::kMax].emit = emit_extreme;
}

}  // namespace tensorferry::tflite

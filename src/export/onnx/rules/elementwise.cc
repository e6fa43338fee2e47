#include <cmath>

#include "export/onnx/rules.h"
#include "export/onnx/rules/barrier.h"
#include "ir/families/guarded.h"

namespace tensorferry::onnx {
namespace {

/// ONNX Runtime's optimizer skips a cast that a narrower one follows, even if it rounds.
bool must_stay_apart(Value x, DType to) {
  if (!x.is(Op::kCast) || size_of(to) >= size_of(x.dtype())) return false;
  const DType from = x.input(0).dtype();
  return !holds_all(x.dtype(), from) && (is_float(from) || is_float(x.dtype()));
}

Names emit_cast(Emitter& e, const Node& node) {
  const Value x = node.input(0);
  const DType to = node.type().dtype;
  return {
      e.cast(must_stay_apart(written_as(x), to) ? barrier(e, e.name(x), x.rank()) : e.name(x), to)};
}

Values adapt_cast(Builder& b, const Node& node) {
  const Value x = node.input(0);
  const DType to = node.type().dtype;
  // It also drops the middle of float -> int -> bool, so no cast gives booleans.
  if (to == DType::kBool) return {b.not_equal(x, 0)};
  // TensorFlow rounds to float32 on the way to half precision, and the standard rounds once. An
  // integer that float32 rounds is infinite in float16 either way.
  const bool rounds_twice = !holds_all(DType::kF32, x.dtype()) &&
                            (to == DType::kBF16 || (to == DType::kF16 && is_float(x.dtype())));
  return rounds_twice ? Values{b.cast(b.cast(x, DType::kF32), to)} : Values();
}

Names emit_leaky_relu(Emitter& e, const Node& node) {
  if (node.inputs.size() > 1) return {e.node("PRelu", e.names(node.inputs))};
  const auto alpha = static_cast<float>(*node.as<LeakyReluAttrs>().alpha);
  return {e.node("LeakyRelu", e.names(node.inputs), {{"alpha", alpha}})};
}

/// PRelu broadcasts its slopes, but not its data.
bool keeps_shape(const Node& node, DType /*dtype*/, int /*opset*/) {
  return node.input(0).shape() == node.type().shape;
}

Names emit_hard_sigmoid(Emitter& e, const Node& node) {
  return {e.node("HardSigmoid", e.names(node.inputs),
                 {{"alpha", static_cast<float>(node.as<HardSigmoidAttrs>().alpha)},
                  {"beta", static_cast<float>(node.as<HardSigmoidAttrs>().beta)}})};
}

Names emit_hard_swish(Emitter& e, const Node& node) {
  return {e.node("HardSwish", e.names(node.inputs))};
}

bool has_hard_swish(const Node& /*node*/, DType /*dtype*/, int opset) { return opset >= 14; }

Names emit_gelu(Emitter& e, const Node& node) {
  const std::string form = node.as<GeluAttrs>().tanh ? "tanh" : "none";
  return {e.node("Gelu", e.names(node.inputs), {{"approximate", form}})};
}

Names emit_rem(Emitter& e, const Node& node) {
  return {e.node("Mod", e.names(node.inputs), {{"fmod", 1}})};
}

Names emit_shift(Emitter& e, const Node& node) {
  const std::string direction = node.op == Op::kShiftLeft ? "LEFT" : "RIGHT";
  return {e.node("BitShift", e.names(node.inputs), {{"direction", direction}})};
}

/// ONNX Runtime's vector code misorders int64 values that differ in bit 31.
bool orders_rightly(const Node& /*node*/, DType dtype, int /*opset*/) {
  return dtype != DType::kI64;
}

bool can_clip(const Node& node, DType dtype, int opset) {
  return node.input(1).rank() == 0 && node.input(2).rank() == 0 &&
         orders_rightly(node, dtype, opset);
}

/// Sign of a half-precision NaN is 0.
bool can_take_sign(const Node& node, DType dtype, int opset) {
  return dtype != DType::kF16 && dtype != DType::kBF16 && orders_rightly(node, dtype, opset);
}

/// ONNX Runtime's Pow sends integers through float64, which neither holds nor wraps them. So does
/// its Mod with fmod=1, which the standard keeps for floats.
bool takes_floats(const Node& /*node*/, DType dtype, int /*opset*/) { return is_float(dtype); }

bool takes_integers(const Node& /*node*/, DType dtype, int /*opset*/) { return is_integer(dtype); }

/// ONNX Runtime's Sigmoid has a small absolute error, so tiny results are wrong in every digit.
bool is_gate(const Node& node, DType dtype, int /*opset*/) {
  return node.has(NodeFlag::kGate) && dtype == DType::kF32;
}

/// ONNX Runtime's Erf turns NaN into 1. The bound is never below 1, and passes a NaN on.
Values keep_nan_in_erf(Builder& b, const Node& node) {
  if (node.has(NodeFlag::kGuarded)) return {};
  return {b.min(make_guarded(b, node.op, node.inputs).front(), b.max(node.input(0), 1))};
}

/// Where loses the sign of a zero in its first choice, though not that of its reciprocal.
Values adapt_select(Builder& b, const Node& node) {
  const Value condition = node.input(0);
  const auto number = node.input(1).single_number();
  if (!node.has(NodeFlag::kSignedZero) || (number && !(*number == 0 && std::signbit(*number)))) {
    return {};
  }
  const Value chosen = b.select(condition, node.input(1), node.input(2));
  const Value is_flipped =
      condition & b.equal(chosen, 0) & b.not_equal(1 / chosen, 1 / node.input(1));
  return {chosen * b.select(is_flipped, b.scalar(chosen.dtype(), -1), 1)};
}

Values adapt_division(Builder& b, const Node& node) {
  const Value y = node.input(1);
  // ONNX Runtime's optimizer turns (1/y)*z into z/y, which rounds otherwise, even for integers.
  if (node.op == Op::kDiv && node.input(0).single_number() == 1.0) {
    const Value inverse = is_float(y.dtype()) ? b.apply(Op::kReciprocal, y)
                                              : b.select(b.equal(b.apply(Op::kAbs, y), 1), y, 0);
    return {b.reshape(inverse, node.type().shape)};
  }
  return guard_division(b, node);
}

}  // namespace

void add_elementwise_rules(Rules& rules) {
  // clang-format off
  for (const auto& [op, kernel] : std::initializer_list<std::pair<Op, std::string_view>>{
      {Op::kAbs, "Abs"}, {Op::kNeg, "Neg"}, {Op::kSign, "Sign"}, {Op::kFloor, "Floor"},
      {Op::kCeil, "Ceil"}, {Op::kRound, "Round"}, {Op::kSqrt, "Sqrt"},
      {Op::kReciprocal, "Reciprocal"}, {Op::kExp, "Exp"}, {Op::kLog, "Log"}, {Op::kErf, "Erf"},
      {Op::kSin, "Sin"}, {Op::kCos, "Cos"}, {Op::kTan, "Tan"},
      {Op::kAsin, "Asin"}, {Op::kAcos, "Acos"}, {Op::kAtan, "Atan"},
      {Op::kSinh, "Sinh"}, {Op::kCosh, "Cosh"}, {Op::kTanh, "Tanh"},
      {Op::kAsinh, "Asinh"}, {Op::kAcosh, "Acosh"}, {Op::kAtanh, "Atanh"},
      {Op::kSigmoid, "Sigmoid"}, {Op::kRelu, "Relu"}, {Op::kElu, "Elu"}, {Op::kSelu, "Selu"},
      {Op::kSoftplus, "Softplus"}, {Op::kSoftsign, "Softsign"},
      {Op::kIsNan, "IsNaN"}, {Op::kIsInf, "IsInf"}, {Op::kNot, "Not"}, {Op::kBitNot, "BitwiseNot"},
      {Op::kAdd, "Add"}, {Op::kSub, "Sub"}, {Op::kMul, "Mul"}, {Op::kDiv, "Div"},
      {Op::kFloorMod, "Mod"}, {Op::kPow, "Pow"}, {Op::kMin, "Min"}, {Op::kMax, "Max"},
      {Op::kAnd, "And"}, {Op::kOr, "Or"}, {Op::kXor, "Xor"},
      {Op::kBitAnd, "BitwiseAnd"}, {Op::kBitOr, "BitwiseOr"}, {Op::kBitXor, "BitwiseXor"},
      {Op::kLess, "Less"}, {Op::kLessEqual, "LessOrEqual"},
      {Op::kSelect, "Where"}}) {
    rules[op] = {kernel};
  }
  // clang-format on
  rules[Op::kCast] = {.kernel = "Cast", .emit = emit_cast, .adapt = adapt_cast};
  rules[Op::kLeakyRelu] = {"LeakyRelu", emit_leaky_relu, keeps_shape};
  rules[Op::kHardSigmoid] = {"HardSigmoid", emit_hard_sigmoid};
  // ONNX Runtime runs it as the standard defines it, by way of HardSigmoid.
  rules[Op::kHardSwish] = {"HardSigmoid", emit_hard_swish, has_hard_swish};
  rules[Op::kGelu] = {"Gelu", emit_gelu};
  rules[Op::kRem] = {"Mod", emit_rem, takes_floats};
  rules[Op::kShiftLeft] = rules[Op::kShiftRight] = {"BitShift", emit_shift};
  rules[Op::kClamp] = {.kernel = "Clip", .supports = can_clip};
  rules[Op::kMin].supports = rules[Op::kMax].supports = orders_rightly;
  rules[Op::kSign].supports = can_take_sign;
  rules[Op::kPow].supports = takes_floats;
  rules[Op::kFloorMod].supports = takes_integers;
  rules[Op::kSigmoid].supports = is_gate;
  rules[Op::kErf].keep_nan = keep_nan_in_erf;
  rules[Op::kSelect].adapt = adapt_select;
  rules[Op::kDiv].adapt = rules[Op::kFloorMod].adapt = adapt_division;
}

}  // namespace tensorferry::onnx

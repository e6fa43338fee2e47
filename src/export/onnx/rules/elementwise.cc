#include "export/onnx/rules.h"

namespace tensorferry::onnx {
namespace {

Names emit_cast(Emitter& e, const Node& node) {
  return {e.cast(e.name(node.input(0)), node.type().dtype)};
}

/// ONNX Runtime's optimizer drops the middle of float -> int -> bool, so no cast gives booleans.
Values adapt_cast(Builder& b, const Node& node) {
  return node.type().dtype == DType::kBool ? Values{b.not_equal(node.input(0), 0)} : Values();
}

Names emit_leaky_relu(Emitter& e, const Node& node) {
  const auto alpha = static_cast<float>(node.attrs.real("alpha"));
  return {e.node("LeakyRelu", e.names(node.inputs), {{"alpha", alpha}})};
}

Names emit_rem(Emitter& e, const Node& node) {
  return {e.node("Mod", e.names(node.inputs), {{"fmod", 1}})};
}

Names emit_shift(Emitter& e, const Node& node) {
  const std::string direction = node.op == Op::kShiftLeft ? "LEFT" : "RIGHT";
  return {e.node("BitShift", e.names(node.inputs), {{"direction", direction}})};
}

bool has_scalar_bounds(const Node& node, DType /*dtype*/, int /*opset*/) {
  return node.input(1).rank() == 0 && node.input(2).rank() == 0;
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
      {Op::kSoftplus, "Softplus"}, {Op::kSoftsign, "Softsign"}, {Op::kGelu, "Gelu"},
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
  rules[Op::kLeakyRelu] = {"LeakyRelu", emit_leaky_relu};
  rules[Op::kRem] = {"Mod", emit_rem};
  rules[Op::kShiftLeft] = rules[Op::kShiftRight] = {"BitShift", emit_shift};
  rules[Op::kClamp] = {.kernel = "Clip", .supports = has_scalar_bounds};
}

}  // namespace tensorferry::onnx

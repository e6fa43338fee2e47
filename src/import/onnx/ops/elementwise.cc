// Arithmetic, logic, comparisons and casts.
#include <algorithm>

#include "import/lowering/arithmetic.h"
#include "import/onnx/operands.h"
#include "import/onnx/registry.h"
#include "ir/arithmetic.h"

namespace tensorferry::onnx {
namespace {

auto over_all_operands(Op op) {
  return [op](Builder& b, const SourceNode& node) {
    Value result = node.input(0);
    for (const Value next : node.inputs(1, node.input_count())) result = b.apply(op, result, next);
    return result;
  };
}

Value mean_of_operands(Builder& b, const SourceNode& node) {
  return lowering::sum_of_operands(b, node) / node.input_count();
}

Value modulo(Builder& b, const SourceNode& node) {
  return b.apply(node.flag("fmod") ? Op::kRem : Op::kFloorMod, node.input(0), node.input(1));
}

bool holds_whole_numbers(Value x) {
  if (is_integer(x.dtype())) return true;
  const auto is_whole = [](double number) { return 0 <= number && number == std::floor(number); };
  return x.constant() != nullptr && std::ranges::all_of(x.constant()->reals(), is_whole);
}

/// The result has the dtype of the base, whatever that of the exponent.
Value power(Builder& b, const SourceNode& node) {
  const Value base = node.input(0);
  const Value exponent = node.input(1);
  DType dtype = base.dtype();
  if (is_integer(dtype) && !holds_whole_numbers(exponent)) dtype = DType::kF64;
  if (is_float(dtype) && dtype != exponent.dtype() && size_of(dtype) == 2) dtype = DType::kF32;
  const Value wide = b.cast(base, dtype);
  return b.cast(b.apply(Op::kPow, wide, b.cast(exponent, dtype)), base.dtype());
}

/// An amount out of range shifts everything out.
Value bit_shift(Builder& b, const SourceNode& node) {
  const Value x = node.input(0);
  const Value amount = node.input(1);
  require(is_integer(x.dtype()), "cannot shift {}", name_of(x.dtype()));
  const int64_t width = bit_width_of(x.dtype());
  const bool goes_right = node.choice("direction", {"LEFT", "RIGHT"}) == "RIGHT";
  const Value fits = b.less_equal(0, amount) & b.less(amount, width);
  const Value shifted =
      b.apply(goes_right ? Op::kShiftRight : Op::kShiftLeft, x, b.select(fits, amount, width - 1));
  return goes_right && !is_unsigned(x.dtype()) ? shifted : b.select(fits, shifted, 0);
}

Value clip(Builder& b, const SourceNode& node) {
  const Value x = node.input(0);
  const auto limit = [&](std::string_view name, int64_t position) {
    if (node.has(name)) return b.scalar(x.dtype(), node.real(name));
    return node.has_input(position) ? b.reshape(node.input(position), {}) : Value();
  };
  const Value lowest = limit("min", 1);
  const Value highest = limit("max", 2);
  if (lowest && highest) return b.clamp(x, lowest, highest);
  if (lowest) return lowest.single_number() == 0.0 ? b.apply(Op::kRelu, x) : b.max(x, lowest);
  return highest ? b.min(x, highest) : x;
}

/// Some kernels that the decomposition ends in give the largest float for infinity.
Value exp_minus_one(Builder& b, Value x) {
  return b.select(b.equal(x, HUGE_VAL), x, b.apply(Op::kExpm1, x));
}

Value is_infinite(Builder& b, const SourceNode& node) {
  const Value x = node.input(0);
  const bool upwards = node.flag("detect_positive", true);
  const bool downwards = node.flag("detect_negative", true);
  if (upwards && downwards) return b.apply(Op::kIsInf, x);
  if (!upwards && !downwards) return b.full(DType::kBool, x.shape(), 0);
  return b.equal(x, upwards ? HUGE_VAL : -HUGE_VAL);
}

Value cast_to(Builder& b, const SourceNode& node) {
  return b.cast(node.input(0), node.dtype("to"));
}

Value cast_like(Builder& b, const SourceNode& node) {
  require(!narrow_type_of(node.operand(1)), "cannot cast to {}", node.operand(1).name);
  return b.cast(node.input(0), node.input(1).dtype());
}

Value bit_cast(Builder& b, const SourceNode& node) {
  const Value x = node.input(0);
  const DType to = node.dtype("to");
  require(size_of(to) == size_of(x.dtype()), "{} and {} differ in width", name_of(x.dtype()),
          name_of(to));
  if (to == DType::kBool || x.dtype() == DType::kBool) return b.cast(x, to);
  return lowering::bitcast(node.import(), x, to);
}

Operand identity(Builder& /*b*/, const SourceNode& node) { return node.operand(0); }

}  // namespace

void register_elementwise(Registry& ops) {
  using enum Op;
  // clang-format off
  const std::pair<std::string_view, Op> same_ops[] = {
      {"Abs", kAbs}, {"Neg", kNeg}, {"Sign", kSign}, {"Floor", kFloor}, {"Ceil", kCeil},
      {"Round", kRound}, {"Sqrt", kSqrt}, {"Reciprocal", kReciprocal}, {"Exp", kExp},
      {"Log", kLog}, {"Log1p", kLog1p}, {"Erf", kErf}, {"Sin", kSin},
      {"Cos", kCos}, {"Tan", kTan}, {"Asin", kAsin}, {"Acos", kAcos}, {"Atan", kAtan},
      {"Sinh", kSinh}, {"Cosh", kCosh}, {"Tanh", kTanh}, {"Asinh", kAsinh}, {"Acosh", kAcosh},
      {"Atanh", kAtanh}, {"IsNaN", kIsNan}, {"Not", kNot}, {"BitwiseNot", kBitNot},
      {"Add", kAdd}, {"Sub", kSub}, {"Mul", kMul}, {"Div", kDiv}, {"And", kAnd}, {"Or", kOr},
      {"Xor", kXor}, {"BitwiseAnd", kBitAnd}, {"BitwiseOr", kBitOr}, {"BitwiseXor", kBitXor},
      {"Equal", kEqual}, {"Less", kLess}, {"LessOrEqual", kLessEqual}};
  // clang-format on
  for (const auto& [name, op] : same_ops) ops.add(name, lowering::same_as(op));
  ops.add("Greater", lowering::swapped(kLess));
  ops.add("GreaterOrEqual", lowering::swapped(kLessEqual));
  ops.add("Where", on_operands(lowering::select));
  ops.add("Sum", lowering::sum_of_operands);
  ops.add("Mean", mean_of_operands);
  ops.add("Min", over_all_operands(kMin));
  ops.add("Max", over_all_operands(kMax));
  ops.add("Expm1", on_operands(exp_minus_one));
  ops.add("Mod", modulo);
  ops.add("Pow", power);
  ops.add("BitShift", bit_shift);
  ops.add("Clip", clip);
  ops.add("IsInf", is_infinite);
  // These attributes are about floats of 8 bits.
  const OpTraits casts{.harmless = {"saturate", "round_mode"}, .takes_narrow = true};
  ops.add("Cast", cast_to, casts);
  ops.add("CastLike", cast_like, casts);
  ops.add("BitCast", bit_cast);
  ops.add("Identity", identity, {.takes_narrow = true});
}

}  // namespace tensorferry::onnx

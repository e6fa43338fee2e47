// Operations on the elements of several tensors, which broadcast.
#include <cmath>
#include <numbers>

#include "import/keras/functions/invocation.h"
#include "import/keras/ops/promotion.h"
#include "import/lowering/arithmetic.h"
#include "import/lowering/gamma.h"
#include "ir/arithmetic.h"
#include "ir/axes.h"

namespace tensorferry::keras {
namespace {

using BinaryFormula = Value (*)(Builder&, Value, Value);

Implementation binary_op(std::string_view op, Promotion promotion) {
  return [=](Builder& b, const Invocation& call) {
    return tensorflow_op(call.layer(), op, promote(b, call.first(2), promotion));
  };
}

Implementation binary_formula(BinaryFormula formula, Promotion promotion) {
  return [=](Builder& b, const Invocation& call) {
    const Values operands = promote_reals(b, call.first(2), promotion);
    return formula(b, operands[0], operands[1]);
  };
}

Implementation logical_op(Op op) {
  return [=](Builder& b, const Invocation& call) {
    const Value x = call[0].as(DType::kBool);
    return b.apply(op, x, call[1].as(DType::kBool));
  };
}

Value is_finite_number(Builder& b, Value x) { return b.less(b.apply(Op::kAbs, x), HUGE_VAL); }

/// As Python's: the quotient that goes with the remainder, and not the rounded one floored.
Value floor_quotient(Builder& b, Value x, Value y) {
  if (!is_float(x.dtype())) return b.apply(Op::kFloorDiv, x, y);
  const Value dividend = lowering::widened(b, x);
  const Value divisor = lowering::widened(b, y);
  const Value rest = b.apply(Op::kRem, dividend, divisor);
  const Value whole = (dividend - rest) / divisor;
  const Value is_short =
      b.not_equal(rest, 0) & b.apply(Op::kXor, b.less(rest, 0), b.less(divisor, 0));
  const Value quotient = b.apply(Op::kRound, b.select(is_short, whole - 1, whole));
  return b.cast(b.select(b.equal(divisor, 0), dividend / divisor, quotient), x.dtype());
}

template <Op kOp>
Value remainder_by(Builder& b, Value x, Value y) {
  const Value dividend = to_number(b, x);
  return b.apply(kOp, dividend, to_number(b, y));
}

/// The extreme of the two, or the one that is not NaN.
template <Op kOp>
Value extreme_of_numbers(Builder& b, Value x, Value y) {
  const Value extreme = b.apply(kOp, x, y);
  if (!is_float(x.dtype())) return extreme;
  return b.select(b.apply(Op::kIsNan, x), y, b.select(b.apply(Op::kIsNan, y), x, extreme));
}

Value copy_sign(Builder& b, Value x, Value y) {
  return b.apply(Op::kAbs, x) * b.select(has_sign_bit(b, y), b.scalar(x.dtype(), -1), 1);
}

Value heaviside(Builder& b, Value x, Value at_zero) {
  return b.select(b.equal(x, 0), at_zero, b.max(b.apply(Op::kSign, x), 0));
}

Value hypotenuse(Builder& b, Value x, Value y) {
  const Value is_infinite = b.apply(Op::kIsInf, x) | b.apply(Op::kIsInf, y);
  const Dims& shape = is_infinite.shape();
  const Complex z{b.broadcast_to(x, shape), b.broadcast_to(y, shape)};
  return b.select(is_infinite, HUGE_VAL, lowering::magnitude(b, z));
}

/// The logarithm of the sum of the powers, all to the base whose natural logarithm is `unit`.
Value log_of_sum(Builder& b, Value x, Value y, double unit) {
  const Value larger = b.max(x, y);
  const Value excess = b.apply(Op::kSoftplus, b.apply(Op::kAbs, x - y) * -unit) / unit;
  const Value sum = b.select(b.apply(Op::kIsInf, larger), larger, larger + excess);
  return b.select(b.apply(Op::kIsNan, x) | b.apply(Op::kIsNan, y), NAN, sum);
}

Value greatest_divisor(Builder& b, Value x, Value y) {
  require(is_integer(x.dtype()), "it takes integers, not {}", name_of(x.dtype()));
  const Dims shape = broadcast_shapes(x.shape(), y.shape());
  const auto any_is_left = [&](Value rest) {
    return b.reduce(Op::kReduceMax, b.not_equal(rest, 0), axis_range(0, rest.rank()));
  };
  const auto divide = [&](const Values& pair) -> Values {
    const Value rest = b.apply(Op::kRem, pair[0], b.max(pair[1], 1));
    return {any_is_left(rest), b.select(b.equal(pair[1], 0), pair[0], pair[1]), rest};
  };
  const Values pair{b.broadcast_to(b.apply(Op::kAbs, x), shape),
                    b.broadcast_to(b.apply(Op::kAbs, y), shape)};
  return b.while_loop(any_is_left(pair[1]), pair, divide).front();
}

Value least_multiple(Builder& b, Value x, Value y) {
  const Value factor = b.apply(Op::kAbs, y) / b.max(greatest_divisor(b, x, y), 1);
  return b.apply(Op::kAbs, x) * factor;
}

Value times_power_of_two(Builder& b, const Invocation& call) {
  const Value x = to_float(b, call.input());
  const Value scaled = x * b.apply(Op::kPow, 2, call[1].as(x.dtype()));
  return b.select(b.equal(x, 0) | b.apply(Op::kIsInf, x), x, scaled);
}

Value is_close(Builder& b, const Invocation& call) {
  const Values operands = promote_reals(b, call.first(2), kCommon);
  const Value x = operands[0];
  const Value y = operands[1];
  if (!is_float(x.dtype())) return b.equal(x, y);
  const Value bound = call["atol"].real() + call["rtol"].real() * b.apply(Op::kAbs, y);
  const Value is_near = b.less_equal(b.apply(Op::kAbs, x - y), bound);
  const Value close = (is_near & is_finite_number(b, x) & is_finite_number(b, y)) | b.equal(x, y);
  if (!call["equal_nan"].flag()) return close;
  return close | (b.apply(Op::kIsNan, x) & b.apply(Op::kIsNan, y));
}

Value all_close(Builder& b, const Invocation& call) {
  return b.reduce(Op::kReduceMin, b.flatten(is_close(b, call)), {0});
}

Operand polar(Builder& b, const Invocation& call) {
  return as_operand(unit_at(b, call.input(1)) * call.input(0));
}

/// Of the conditions that hold, the first counts.
Value select_among(Builder& b, const Invocation& call) {
  const Parameters conditions = call["condlist"].items();
  const Values choices =
      promote_reals(b, chain(call["choicelist"].items(), {call["default"]}), kYielding);
  require(conditions.size() + 1 == choices.size(), "its conditions and choices differ in number");
  Value chosen = choices.back();
  for (size_t i = conditions.size(); i-- > 0;) {
    chosen = b.select(conditions[i].as(DType::kBool), choices[i], chosen);
  }
  return chosen;
}

constexpr std::string_view kPair = "x1|x, x2|y";

void register_binary_formulas(Registry& ops) {
  const auto formula = [&](std::string_view name, Promotion promotion, BinaryFormula function) {
    define(ops, name, kPair, binary_formula(function, promotion));
  };
  formula("Copysign", kCommonFloat, copy_sign);
  formula("FloorDivide", kYielding, floor_quotient);
  formula("Fmax", kYielding, extreme_of_numbers<Op::kMax>);
  formula("Fmin", kYielding, extreme_of_numbers<Op::kMin>);
  formula("Fmod", kCommon, remainder_by<Op::kRem>);
  formula("Mod", kCommon, remainder_by<Op::kFloorMod>);
  formula("Gcd", kCommon, greatest_divisor);
  formula("Lcm", kCommon, least_multiple);
  formula("Gammainc", kCommonFloat, [](Builder& b, Value a, Value x) {
    return b.cast(lowering::lower_gamma(b, lowering::widened(b, a), lowering::widened(b, x)),
                  x.dtype());
  });
  formula("Heaviside", kCommonFloat, heaviside);
  formula("Hypot", kCommonFloat, hypotenuse);
  formula("Logaddexp", kCommonFloat,
          [](Builder& b, Value x, Value y) { return log_of_sum(b, x, y, 1); });
  formula("Logaddexp2", kCommonFloat,
          [](Builder& b, Value x, Value y) { return log_of_sum(b, x, y, std::numbers::ln2); });
}

}  // namespace

void register_binary_operations(Registry& ops) {
  struct Row {
    std::string_view names;
    std::string_view op;
    Promotion promotion;
  };
  // clang-format off
  for (const auto& [names, op, promotion] : std::initializer_list<Row>{
      {"Add", "AddV2", kYielding}, {"Subtract", "Sub", kYielding}, {"Multiply", "Mul", kYielding},
      {"Divide TrueDivide", "RealDiv", kYieldingFloat}, {"DivideNoNan", "DivNoNan", kYieldingFloat},
      {"Power", "Pow", kYielding}, {"FloatPower", "Pow", kCommonFloat},
      {"Maximum", "Maximum", kYielding}, {"Minimum", "Minimum", kYielding},
      {"Arctan2", "Atan2", kCommonFloat},
      {"Equal", "Equal", kCommon}, {"NotEqual", "NotEqual", kCommon},
      {"Less", "Less", kCommon}, {"LessEqual", "LessEqual", kCommon},
      {"Greater", "Greater", kCommon}, {"GreaterEqual", "GreaterEqual", kCommon},
      {"BitwiseAnd", "BitwiseAnd", kCommon}, {"BitwiseOr", "BitwiseOr", kCommon},
      {"BitwiseXor", "BitwiseXor", kCommon},
      {"BitwiseLeftShift LeftShift", "LeftShift", kYielding},
      {"BitwiseRightShift RightShift", "RightShift", kYielding}}) {
    define(ops, names, kPair, binary_op(op, promotion));
  }
  // clang-format on
  register_binary_formulas(ops);
  define(ops, "LogicalAnd", kPair, logical_op(Op::kAnd));
  define(ops, "LogicalOr", kPair, logical_op(Op::kOr));
  define(ops, "LogicalXor", kPair, logical_op(Op::kXor));
  define(ops, "Ldexp", kPair, times_power_of_two);
  constexpr std::string_view kTolerances = "x1, x2, rtol=1e-5, atol=1e-8, equal_nan=False";
  define(ops, "Isclose", kTolerances, is_close);
  define(ops, "AllClose", kTolerances, all_close);
  define(ops, "Polar", "abs_, angle", polar);
  define(ops, "Select", "condlist, choicelist, default=0", select_among);
}

}  // namespace tensorferry::keras

// Operations on each element of one tensor.
#include <cmath>
#include <numbers>

#include "import/keras/functions/arrays.h"
#include "import/keras/functions/complex_parts.h"
#include "import/keras/ops/promotion.h"
#include "import/lowering/arithmetic.h"
#include "ir/arithmetic.h"
#include "ir/extremes.h"

namespace tensorferry::keras {
namespace {

using UnaryFormula = Value (*)(Builder&, Value);

Implementation unary_op(std::string_view op, Promotion promotion) {
  return [=](Builder& b, const Invocation& call) {
    return tensorflow_op(call.layer(), op, promote(b, call.first(1), promotion));
  };
}

Implementation on_floats(UnaryFormula formula) {
  return [=](Builder& b, const Invocation& call) { return formula(b, to_float(b, call.input())); };
}

/// A test that has the same answer for all integers.
Implementation float_test(UnaryFormula test, bool of_integers) {
  return [=](Builder& b, const Invocation& call) {
    const Value x = call.input();
    return is_float(x.dtype()) ? test(b, x) : b.full(DType::kBool, x.shape(), of_integers ? 1 : 0);
  };
}

Value is_real(Builder& b, const Invocation& call) { return b.equal(imaginary_part(b, call), 0); }

Operand view_as_complex(Builder& b, const Invocation& call) {
  require(!never_equal(call.input().dim(-1), 2), "its last axis is no pair");
  return from_pairs(b, call.input());
}

Value view_as_real(Builder& b, const Invocation& call) {
  return b.stack({real_part(b, call), imaginary_part(b, call)}, -1);
}

Operands square(Builder& b, const Invocation& call) {
  const Operand x = call[0].operand();
  return tensorflow_op(call.layer(), "Square",
                       {any_is_complex({x}) ? x : to_number(b, x.tensor())});
}

Value logical_not(Builder& /*b*/, const Invocation& call) { return ~call[0].as(DType::kBool); }

Value sign_bit(Builder& b, const Invocation& call) {
  const Value x = to_number(b, call.input());
  return is_float(x.dtype()) ? has_sign_bit(b, x) : b.less(x, 0);
}

Value drop_fraction(Builder& b, const Invocation& call) {
  const Value x = call.input();
  return is_float(x.dtype()) ? round_towards_zero(b, x) : x;
}

Value round_to_decimals(Builder& b, const Invocation& call) {
  const Value x = call.input();
  const int64_t decimals = call["decimals"].integer();
  if (decimals == 0 || (decimals > 0 && !is_float(x.dtype()))) return lowering::round_to_even(b, x);
  const Value real = is_float(x.dtype()) ? x : b.cast(x, DType::kF32);
  // Keras rounds the factor to float32 first.
  const double factor = static_cast<float>(std::pow(10, decimals));
  return b.cast(b.apply(Op::kRound, real * factor) / factor, x.dtype());
}

Value clip(Builder& b, const Invocation& call) {
  const Value x = to_number(b, call.input());
  return b.max(b.min(x, call["x_max"].as(x.dtype())), call["x_min"].as(x.dtype()));
}

Value nan_to_number(Builder& b, const Invocation& call) {
  Value x = call.input();
  if (!is_float(x.dtype())) return x;
  const Value lowest = lowest_finite_value(b, x.dtype());
  const auto given_or = [&](std::string_view name, Value fallback) {
    return call[name].is_none() ? fallback : call[name].as(x.dtype());
  };
  x = b.select(b.apply(Op::kIsNan, x), call["nan"].as(x.dtype()), x);
  x = b.select(b.equal(x, HUGE_VAL), given_or("posinf", -lowest), x);
  return b.select(b.equal(x, -HUGE_VAL), given_or("neginf", lowest), x);
}

Value cube_root(Builder& b, Value x) {
  return b.apply(Op::kSign, x) * b.apply(Op::kPow, b.apply(Op::kAbs, x), 1.0 / 3);
}

Value sinc(Builder& b, Value x) {
  const Value turn = x * std::numbers::pi;
  return b.select(b.equal(x, 0), 1, b.apply(Op::kSin, turn) / turn);
}

constexpr double kDegree = std::numbers::pi / 180;

void register_unary_formulas(Registry& ops) {
  const auto formula = [&](std::string_view name, UnaryFormula function) {
    define(ops, name, "x", on_floats(function));
  };
  formula("Cbrt", cube_root);
  formula("Sinc", sinc);
  formula("Deg2rad", [](Builder& /*b*/, Value x) { return x * kDegree; });
  formula("Rad2deg", [](Builder& /*b*/, Value x) { return x * (1 / kDegree); });
  formula("Exp2", [](Builder& b, Value x) { return b.apply(Op::kPow, 2, x); });
  formula("Log2", [](Builder& b, Value x) { return logarithm(b, x, 2); });
  formula("Log10", [](Builder& b, Value x) { return logarithm(b, x, 10); });

  const auto test = [&](std::string_view name, bool of_integers, UnaryFormula function) {
    define(ops, name, "x", float_test(function, of_integers));
  };
  test("Isnan", false, [](Builder& b, Value x) { return b.apply(Op::kIsNan, x); });
  test("Isinf", false, [](Builder& b, Value x) { return b.apply(Op::kIsInf, x); });
  test("Isposinf", false, [](Builder& b, Value x) { return b.equal(x, HUGE_VAL); });
  test("Isneginf", false, [](Builder& b, Value x) { return b.equal(x, -HUGE_VAL); });
  test("Isfinite", true,
       [](Builder& b, Value x) { return b.less(b.apply(Op::kAbs, x), HUGE_VAL); });
}

}  // namespace

void register_unary_operations(Registry& ops) {
  using Renamings = std::initializer_list<std::pair<std::string_view, std::string_view>>;
  // clang-format off
  for (const auto& [name, op] : Renamings{
      {"Arccos", "Acos"}, {"Arccosh", "Acosh"}, {"Arcsin", "Asin"}, {"Arcsinh", "Asinh"},
      {"Arctan", "Atan"}, {"Arctanh", "Atanh"}, {"Fabs", "Abs"}}) {
    define(ops, name, "x", unary_op(op, kCommonFloat));
  }
  for (const std::string_view name : {
      "Ceil", "Cos", "Cosh", "Erf", "Erfc", "Erfinv", "Exp", "Expm1", "Floor", "Lgamma", "Log",
      "Log1p", "Reciprocal", "Rsqrt", "Sin", "Sinh", "Sqrt", "Tan", "Tanh"}) {
    define(ops, name, "x", unary_op(name, kCommonFloat));
  }
  define(ops, "I0", "x", unary_op("BesselI0", kCommonFloat));
  for (const auto& [names, op] : Renamings{
      {"BitwiseInvert BitwiseNot", "Invert"}, {"Negative", "Neg"}, {"Sign", "Sign"}}) {
    define(ops, names, "x", unary_op(op, kCommon));
  }
  // clang-format on
  register_unary_formulas(ops);
  define(ops, "Abs Absolute", "x", absolute_value);
  define(ops, "Angle", "x", phase_angle);
  define(ops, "Clip", "x, x_min, x_max", clip);
  define(ops, "Conj Conjugate", "x", complex_conjugate);
  define(ops, "Imag", "x", imaginary_part);
  define(ops, "Isreal", "x", is_real);
  define(ops, "LogicalNot", "x", logical_not);
  define(ops, "NanToNum", "x, nan=0.0, posinf=None, neginf=None", nan_to_number);
  define(ops, "Real", "x", real_part);
  define(ops, "Round", "x, decimals=0", round_to_decimals);
  define(ops, "Signbit", "x", sign_bit, "false for every NaN");
  define(ops, "Square", "x", square);
  define(ops, "Trunc", "x", drop_fraction);
  define(ops, "ViewAsComplex", "x", view_as_complex);
  define(ops, "ViewAsReal", "x", view_as_real);
}

}  // namespace tensorferry::keras

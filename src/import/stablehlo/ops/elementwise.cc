// StableHLO's elementwise ops, on booleans, integers, floats and complex numbers.
#include <cmath>

#include "import/lowering/arithmetic.h"
#include "import/lowering/complex_math.h"
#include "import/lowering/float_steps.h"
#include "import/lowering/hlo/sort.h"
#include "import/stablehlo/expansions.h"
#include "import/stablehlo/integers.h"
#include "import/stablehlo/registry.h"
#include "ir/axes.h"
#include "ir/families/sampling.h"

namespace tensorferry::stablehlo {
namespace {

namespace math = lowering::complex_math;

template <Op kOp, typename... Xs>
Value one_node(Builder& b, Xs... operands) {
  return b.apply(kOp, operands...);
}

/// StableHLO has one op where the IR has one for booleans and another for numbers.
template <Op kOnBooleans, Op kOnNumbers, typename... Xs>
Value by_dtype(Builder& b, Value x, Xs... others) {
  return b.apply(x.dtype() == DType::kBool ? kOnBooleans : kOnNumbers, x, others...);
}

Translator of_one(Value (*real)(Builder&, Value), Complex (*complex)(Builder&, Complex) = nullptr) {
  return [=](Builder& b, const Operation& op) -> Operand {
    if (complex && any_is_complex(op.operands()))
      return as_operand(complex(b, op.complex_input(0)));
    return real(b, op.input(0));
  };
}

Translator of_two(Value (*real)(Builder&, Value, Value),
                  Complex (*complex)(Builder&, Complex, Complex) = nullptr) {
  return [=](Builder& b, const Operation& op) -> Operand {
    if (!complex || !any_is_complex(op.operands())) return real(b, op.input(0), op.input(1));
    return as_operand(complex(b, op.complex_input(0), op.complex_input(1)));
  };
}

Value both(Builder& b, Value x, Value y) {
  return x.dtype() == DType::kBool ? logical_and(b, x, y) : b.apply(Op::kBitAnd, x, y);
}

Value maximum(Builder& b, Value x, Value y) {
  if (is_float(x.dtype()) && y.rank() == 0 && y.single_number() == 0.0)
    return b.apply(Op::kRelu, x);
  if (is_float(y.dtype()) && x.rank() == 0 && x.single_number() == 0.0)
    return b.apply(Op::kRelu, y);
  return by_dtype<Op::kOr, Op::kMax>(b, x, y);
}

Value cube_root(Builder& b, Value x) {
  const Value wide = lowering::widened(b, x);
  const Value root = b.apply(Op::kPow, b.apply(Op::kAbs, wide), 1.0 / 3);
  return b.cast(b.apply(Op::kSign, wide) * root, x.dtype());
}

Value is_finite(Builder& b, Value x) { return b.less(b.apply(Op::kAbs, x), HUGE_VAL); }

Value absolute(Builder& b, const Operation& op) {
  return any_is_complex(op.operands()) ? lowering::magnitude(b, op.complex_input(0))
                                       : b.apply(Op::kAbs, op.input(0));
}

Value real_part(Builder& /*b*/, const Operation& op) { return op.operand(0).any_part(); }

Value imaginary_part(Builder& b, const Operation& op) {
  return any_is_complex(op.operands()) ? op.complex_input(0).imaginary
                                       : b.scalar(op.input(0).dtype(), 0);
}

Operand make_complex(Builder& b, const Operation& op) {
  const Value real = op.input(0);
  const Value imaginary = op.input(1);
  require(real.dtype() == imaginary.dtype(), "its parts differ in type");
  const Dims shape = broadcast_shapes(real.shape(), imaginary.shape());
  return Operand::complex(b.broadcast_to(real, shape), b.broadcast_to(imaginary, shape));
}

Value compare_reals(Builder& b, std::string_view direction, Value x, Value y) {
  if (direction == "EQ") return b.equal(x, y);
  if (direction == "NE") return b.not_equal(x, y);
  if (x.dtype() == DType::kBool) {
    x = b.cast(x, DType::kI32);
    y = b.cast(y, DType::kI32);
  }
  if (direction == "LT") return b.less(x, y);
  if (direction == "GT") return b.less(y, x);
  if (direction == "LE") return b.less_equal(x, y);
  require(direction == "GE", "the comparison '{}' is unknown", direction);
  return b.less_equal(y, x);
}

Value compare(Builder& b, const Operation& op) {
  const std::string direction = op.text("comparison_direction");
  const bool is_total = op.text("compare_type", "NOTYPE") == "TOTALORDER";
  const auto key = [&](Value x) { return is_total ? lowering::hlo::total_order_key(b, x) : x; };
  const auto holds = [&](std::string_view relation, Value x, Value y) {
    const Value left = key(x);
    return compare_reals(b, relation, left, key(y));
  };
  if (!any_is_complex(op.operands())) return holds(direction, op.input(0), op.input(1));
  // Complex numbers are ordered by their real parts first.
  const Complex x = op.complex_input(0);
  const Complex y = op.complex_input(1);
  const Value is_tie = holds("EQ", x.real, y.real);
  const Value by_imaginary = holds(direction, x.imaginary, y.imaginary);
  return b.select(is_tie, by_imaginary, holds(direction, x.real, y.real));
}

Operand convert(Builder& b, const Operation& op) {
  const ElementType& type = op.result_type().element;
  const Value real = op.operand(0).any_part();
  if (is_float(real.dtype()) && is_integer(type.dtype())) {
    return saturating_cast(b, real, type.dtype());
  }
  return lowering::cast(b, op.operand(0), type);
}

Value bitcast(Builder& /*b*/, const Operation& op) {
  const bool is_plain = !op.operand_type(0).quantization && !op.result_type().quantization &&
                        op.input(0).dtype() != DType::kBool && op.result_dtype() != DType::kBool;
  require(is_plain, "is not supported for booleans and quantized tensors");
  return lowering::bitcast(op.import(), op.input(0), op.result_dtype());
}

Value clamp(Builder& b, Value lowest, Value x, Value highest) {
  return b.clamp(x, lowest, highest);
}

Value reduce_precision(Builder& b, const Operation& op) {
  return lowering::reduce_precision(b, op.input(0), op.integer("exponent_bits"),
                                    op.integer("mantissa_bits"));
}

/// The importer rounds each result to the steps of its type.
Value requantize(Builder& b, const Operation& op) { return b.cast(op.input(0), op.result_dtype()); }

}  // namespace

void register_elementwise_ops(Registry& ops) {
  using enum Op;
  const auto add = [&](std::string_view name, Translator translate, bool partwise = false) {
    ops.add(fmt::format("stablehlo.{}", name), std::move(translate),
            {.partwise = partwise, .elementwise = true, .harmless = {"result_accuracy"}});
  };
  constexpr bool kLinear = true;
  add("abs", absolute);
  add("add", of_two(by_dtype<kOr, kAdd, Value>), kLinear);
  add("and", of_two(both));
  add("atan2", of_two(one_node<kAtan2>));
  add("bitcast_convert", bitcast);
  add("cbrt", of_one(cube_root));
  add("ceil", of_one(one_node<kCeil>));
  add("clamp", on_operands(clamp));
  add("compare", compare);
  add("complex", make_complex);
  add("convert", convert);
  add("cosine", of_one(one_node<kCos>, math::cos));
  add("count_leading_zeros", of_one(count_leading_zeros));
  add("divide", of_two(quotient, math::divide));
  add("exponential", of_one(one_node<kExp>, math::exp));
  add("exponential_minus_one", of_one(one_node<kExpm1>, math::expm1));
  add("floor", of_one(one_node<kFloor>));
  add("imag", imaginary_part);
  add("is_finite", of_one(is_finite));
  add("log", of_one(one_node<kLog>, math::log));
  add("log_plus_one", of_one(one_node<kLog1p>, math::log1p));
  add("logistic", of_one(one_node<kSigmoid>, math::sigmoid));
  add("maximum", of_two(maximum));
  add("minimum", of_two(by_dtype<kAnd, kMin, Value>));
  add("multiply", of_two(by_dtype<kAnd, kMul, Value>,
                         [](Builder& /*b*/, Complex x, Complex y) { return x * y; }));
  add("negate", of_one(one_node<kNeg>), kLinear);
  add("not", of_one(by_dtype<kNot, kBitNot>));
  add("or", of_two(by_dtype<kOr, kBitOr, Value>));
  add("popcnt", of_one(count_ones));
  add("power", of_two(power, math::pow));
  add("real", real_part);
  add("reduce_precision", reduce_precision);
  add("remainder", of_two(remainder));
  add("round_nearest_afz", of_one(round_half_away));
  add("round_nearest_even", of_one(one_node<kRound>));
  add("rsqrt", of_one(one_node<kRsqrt>, math::rsqrt));
  add("select", on_operands(select_or_expanded), kLinear);
  add("shift_left", of_two(shift_left));
  add("shift_right_arithmetic", of_two(shift_right_arithmetic));
  add("shift_right_logical", of_two(shift_right_logical));
  add("sign", of_one(sign, math::sign));
  add("sine", of_one(one_node<kSin>, math::sin));
  add("sqrt", of_one(one_node<kSqrt>, math::sqrt));
  add("subtract", of_two(one_node<kSub>), kLinear);
  add("tan", of_one(one_node<kTan>, math::tan));
  add("tanh", of_one(one_node<kTanh>, math::tanh));
  add("uniform_dequantize", requantize);
  add("uniform_quantize", requantize);
  add("xor", of_two(by_dtype<kXor, kBitXor, Value>));
}

}  // namespace tensorferry::stablehlo

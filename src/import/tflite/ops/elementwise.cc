// Arithmetic, comparisons, activations and changes of type.
#include <cmath>

#include "import/lowering/arithmetic.h"
#include "import/tflite/builtins.h"

namespace tensorferry::tflite {
namespace {

using lowering::same_as;
using lowering::swapped;

Operand multiply(Builder& b, const Operation& op) {
  if (any_is_complex(op.operands())) return as_operand(op.complex_input(0) * op.complex_input(1));
  return b.make(Op::kMul, op.inputs(0, op.input_count()));
}

Value shift_right(Builder& b, const Operation& op) {
  return lowering::shift(b, Op::kShiftRight, op.input(0), op.input(1));
}

Value not_equal(Builder& b, const Operation& op) { return b.not_equal(op.input(0), op.input(1)); }

Value real_part(Builder& /*b*/, const Operation& op) { return op.complex_input(0).real; }

Value imaginary_part(Builder& /*b*/, const Operation& op) { return op.complex_input(0).imaginary; }

Value magnitude(Builder& b, const Operation& op) {
  return lowering::magnitude(b, op.complex_input(0));
}

Value leaky_relu(Builder& b, const Operation& op) {
  return b.make(Op::kLeakyRelu, {op.input(0)},
                LeakyReluAttrs{.alpha = op.options().real(LeakyReluSlot::kAlpha)});
}

Translator limit_to(Range range) {
  return [range](Builder& b, const Operation& op) { return limited(b, op.input(0), range); };
}

Value prelu(Builder& b, const Operation& op) {
  return b.make(Op::kLeakyRelu, op.inputs(0, 2), LeakyReluAttrs{});
}

Value hard_swish(Builder& b, const Operation& op) { return b.apply(Op::kHardSwish, op.input(0)); }

Value gelu(Builder& b, const Operation& op) {
  return b.make(Op::kGelu, {op.input(0)},
                GeluAttrs{.tanh = op.options().flag(GeluSlot::kApproximate)});
}

/// Integers at another scale, in int32. A float32 cannot hold them, so it carries only the
/// fraction of the factor.
Value widen_integers(Builder& b, const Node& reals, const Quantization& to) {
  const Quantization from = quantization_of(reals);
  require(!from.is_per_axis() && !to.is_per_axis(), "it has a scale for each channel");
  const double factor = from.scales.front() / to.scales.front();
  require(0 <= factor && factor <= INT32_MAX, "it multiplies its integers by {}", factor);
  const double whole = std::floor(factor);
  const Value steps = b.cast(reals.input(0), DType::kI32) - from.zero_points.front();
  const Value rest = b.apply(Op::kRound, b.cast(steps, DType::kF32) * (factor - whole));
  return steps * static_cast<int64_t>(whole) + b.cast(rest, DType::kI32) + to.zero_points.front();
}

/// The importer itself dequantizes the operand, and quantizes the result.
Value change_form(Builder& b, const Operation& op) {
  const Value x = op.input(0);
  const StoredTensor& result = op.result_tensor();
  if (x.is(Op::kDequantize) && is_integer(x.input(0).dtype()) && result.type == DType::kI32 &&
      !result.quantization.scales.empty()) {
    return widen_integers(b, *x.node, result.quantization);
  }
  const bool is_half = x.dtype() == DType::kF16 || x.dtype() == DType::kBF16;
  return is_half ? op.numbers().dequantized(x, {}) : op.bias(0);
}

Operand cast(Builder& b, const Operation& op) {
  return lowering::cast(b, op.operand(0), op.result_tensor().type);
}

Value bitcast(Builder& /*b*/, const Operation& op) {
  return lowering::bitcast(op.import(), op.input(0), op.result_dtype());
}

Value fake_quantize(Builder& b, const Operation& op) {
  const TrackedOptions& options = op.options();
  return lowering::fake_quantize(
      b, op.input(0),
      {b.scalar(DType::kF32, options.real(FakeQuantSlot::kMin)),
       b.scalar(DType::kF32, options.real(FakeQuantSlot::kMax)),
       options.integer(FakeQuantSlot::kBits), options.flag(FakeQuantSlot::kIsNarrow), false,
       !op.import().options().quantize.empty()});
}

/// Weights are made dense as they are read.
Value densify(Builder& /*b*/, const Operation& op) { return op.input(0); }

}  // namespace

void register_elementwise_ops(Builtins& ops) {
  // clang-format off
  for (const auto& [name, same] : std::initializer_list<std::pair<const char*, Op>>{
      {"ABS", Op::kAbs}, {"SIGN", Op::kSign}, {"FLOOR", Op::kFloor}, {"CEIL", Op::kCeil},
      {"SQRT", Op::kSqrt}, {"RSQRT", Op::kRsqrt}, {"EXP", Op::kExp}, {"LOG", Op::kLog},
      {"SIN", Op::kSin}, {"COS", Op::kCos}, {"ATAN2", Op::kAtan2}, {"TANH", Op::kTanh},
      {"LOGISTIC", Op::kSigmoid}, {"RELU", Op::kRelu}, {"ELU", Op::kElu}, {"POW", Op::kPow},
      {"FLOOR_MOD", Op::kFloorMod}, {"MINIMUM", Op::kMin}, {"MAXIMUM", Op::kMax},
      {"STABLEHLO_MINIMUM", Op::kMin}, {"STABLEHLO_MAXIMUM", Op::kMax},
      {"EQUAL", Op::kEqual}, {"LESS", Op::kLess}, {"LESS_EQUAL", Op::kLessEqual},
      {"LOGICAL_NOT", Op::kNot}, {"LOGICAL_AND", Op::kAnd}, {"LOGICAL_OR", Op::kOr}}) {
    ops.add(name, same_as(same));
  }
  // clang-format on
  const BuiltinTraits linear{.partwise = true};
  const BuiltinTraits activated{.activation_slot = ArithmeticSlot::kActivation};
  // An option lets int16 be rescaled by shifts.
  const BuiltinTraits sums{.partwise = true,
                           .activation_slot = ArithmeticSlot::kActivation,
                           .harmless = {ArithmeticSlot::kScalesArePowersOfTwo}};
  ops.add("ADD", same_as(Op::kAdd), sums);
  ops.add("SUB", same_as(Op::kSub), sums);
  ops.add("MUL", multiply, activated);
  ops.add("DIV", same_as(Op::kDiv), activated);
  ops.add("STABLEHLO_ADD", same_as(Op::kAdd), linear);
  ops.add("STABLEHLO_MULTIPLY", multiply);
  ops.add("NEG", same_as(Op::kNeg), linear);
  ops.add("ADD_N", lowering::sum_of_operands, linear);
  ops.add("SQUARE", on_operands(lowering::square));
  ops.add("SQUARED_DIFFERENCE", on_operands(lowering::squared_difference));
  ops.add("ROUND", on_operands(lowering::round_to_even));
  ops.add("FLOOR_DIV", on_operands(lowering::floor_divide));
  ops.add("NOT_EQUAL", not_equal);
  ops.add("GREATER", swapped(Op::kLess));
  ops.add("GREATER_EQUAL", swapped(Op::kLessEqual));
  ops.add("SELECT", on_operands(lowering::select_rows), linear);
  ops.add("SELECT_V2", on_operands(lowering::select), linear);
  ops.add("REAL", real_part);
  ops.add("IMAG", imaginary_part);
  ops.add("COMPLEX_ABS", magnitude);

  ops.add("RELU6", limit_to({0, 6}));
  ops.add("RELU_0_TO_1", limit_to({0, 1}));
  ops.add("RELU_N1_TO_1", limit_to({-1, 1}));
  ops.add("LEAKY_RELU", leaky_relu);
  ops.add("PRELU", prelu);
  ops.add("HARD_SWISH", hard_swish);
  ops.add("GELU", gelu);

  const BuiltinTraits on_integers{.sees = Sees::kIntegers};
  ops.add("BITWISE_XOR", same_as(Op::kBitXor), on_integers);
  ops.add("RIGHT_SHIFT", shift_right, on_integers);
  // Its options repeat the types of the tensors.
  ops.add("CAST", cast,
          {.sees = Sees::kIntegers, .harmless = {CastSlot::kFromType, CastSlot::kToType}});
  ops.add("BITCAST", bitcast, on_integers);
  ops.add("ZEROS_LIKE", on_operands(lowering::zeros_like),
          {.sees = Sees::kIntegers, .partwise = true});

  ops.add("QUANTIZE", change_form);
  ops.add("DEQUANTIZE", change_form);
  ops.add("DENSIFY", densify, {.sees = Sees::kEither});
  ops.add("FAKE_QUANT", fake_quantize);
}

}  // namespace tensorferry::tflite

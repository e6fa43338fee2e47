// Every elementwise op, from one table.
#include <cmath>
#include <cstring>

#include "ir/axes.h"
#include "ir/builder.h"
#include "ir/constants/strided.h"
#include "ir/numbers.h"
#include "ir/op_info.h"
#include "support/buffer.h"
#include "support/checked.h"

namespace tensorferry {
namespace {

using Real = double;
using Int = int64_t;
using Wrapping = uint64_t;

/// A unary op ignores `y`. A missing function means that the op does not take such numbers.
struct Row {
  Op op;
  std::string_view signature;
  std::string_view meaning;
  Trait traits;
  Real (*on_reals)(Real x, Real y) = nullptr;
  Int (*on_ints)(Int x, Int y) = nullptr;
};

Int truncated_quotient(Int x, Int y) {
  require(y != 0, "an integer is divided by zero");
  return y == -1 ? Int(-Wrapping(x)) : x / y;
}

Int integer_power(Int base, Int exponent) {
  require(exponent >= 0, "an integer is raised to a negative power");
  Wrapping result = 1;
  for (Wrapping square = base; exponent > 0; exponent /= 2, square *= square) {
    if (exponent % 2 == 1) result *= square;
  }
  return Int(result);
}

Int floored_quotient(Int x, Int y) { return y == -1 ? Int(-Wrapping(x)) : floor_quotient(x, y); }

Int integer_floor_mod(Int x, Int y) { return Int(x - Wrapping(floored_quotient(x, y)) * y); }

Real real_floor_mod(Real x, Real y) {
  const Real remainder = std::fmod(x, y);
  return remainder != 0 && (remainder < 0) != (y < 0) ? remainder + y : remainder;
}

const std::vector<Row>& rows() {
  using enum Trait;
  constexpr Trait kCompares = kComparison | kPredicate | kOrdersData;
  // clang-format off
  static const std::vector<Row> kRows = {
    {Op::kAbs, "abs(x)", "The magnitude.", kSignOnly,
     [](Real x, Real) { return std::fabs(x); },
     [](Int x, Int) { return x < 0 ? Int(-Wrapping(x)) : x; }},
    {Op::kNeg, "neg(x)", "-x", kSignOnly,
     [](Real x, Real) { return -x; }, [](Int x, Int) { return Int(-Wrapping(x)); }},
    {Op::kSign, "sign(x)", "-1, 1, or x itself if it is a zero or NaN.", kNone,
     [](Real x, Real) { return x > 0 ? 1 : x < 0 ? -1 : x; },
     [](Int x, Int) { return std::clamp<Int>(x, -1, 1); }},
    {Op::kFloor, "floor(x)", "Rounds down.", kRounding, [](Real x, Real) { return std::floor(x); }},
    {Op::kCeil, "ceil(x)", "Rounds up.", kRounding, [](Real x, Real) { return std::ceil(x); }},
    {Op::kRound, "round(x)", "Rounds half to even.", kRounding,
     [](Real x, Real) { return std::nearbyint(x); }},
    {Op::kSqrt, "sqrt(x)", "The square root.", kNone, [](Real x, Real) { return std::sqrt(x); }},
    {Op::kRsqrt, "rsqrt(x)", "1 / sqrt(x)", kNone, [](Real x, Real) { return 1 / std::sqrt(x); }},
    {Op::kReciprocal, "reciprocal(x)", "1 / x", kNone, [](Real x, Real) { return 1 / x; }},
    {Op::kExp, "exp(x)", "e ^ x", kNone, [](Real x, Real) { return std::exp(x); }},
    {Op::kExpm1, "expm1(x)", "exp(x) - 1", kNone, [](Real x, Real) { return std::expm1(x); }},
    {Op::kLog, "log(x)", "The inverse of exp.", kNone, [](Real x, Real) { return std::log(x); }},
    {Op::kLog1p, "log1p(x)", "log(1 + x)", kNone, [](Real x, Real) { return std::log1p(x); }},
    {Op::kErf, "erf(x)", "The error function.", kNone, [](Real x, Real) { return std::erf(x); }},
    {Op::kErfc, "erfc(x)", "1 - erf(x)", kNone, [](Real x, Real) { return std::erfc(x); }},
    {Op::kSin, "sin(x)", "The sine.", kNone, [](Real x, Real) { return std::sin(x); }},
    {Op::kCos, "cos(x)", "The cosine.", kNone, [](Real x, Real) { return std::cos(x); }},
    {Op::kTan, "tan(x)", "The tangent.", kNone, [](Real x, Real) { return std::tan(x); }},
    {Op::kAsin, "asin(x)", "The inverse of sin.", kNone, [](Real x, Real) { return std::asin(x); }},
    {Op::kAcos, "acos(x)", "The inverse of cos.", kNone, [](Real x, Real) { return std::acos(x); }},
    {Op::kAtan, "atan(x)", "The inverse of tan.", kNone, [](Real x, Real) { return std::atan(x); }},
    {Op::kSinh, "sinh(x)", "The hyperbolic sine.", kNone,
     [](Real x, Real) { return std::sinh(x); }},
    {Op::kCosh, "cosh(x)", "The hyperbolic cosine.", kNone,
     [](Real x, Real) { return std::cosh(x); }},
    {Op::kTanh, "tanh(x)", "sinh(x) / cosh(x)", kNone, [](Real x, Real) { return std::tanh(x); }},
    {Op::kAsinh, "asinh(x)", "The inverse of sinh.", kNone,
     [](Real x, Real) { return std::asinh(x); }},
    {Op::kAcosh, "acosh(x)", "The inverse of cosh.", kNone,
     [](Real x, Real) { return std::acosh(x); }},
    {Op::kAtanh, "atanh(x)", "The inverse of tanh.", kNone,
     [](Real x, Real) { return std::atanh(x); }},
    {Op::kSigmoid, "sigmoid(x)", "1 / (1 + exp(-x))", kNone,
     [](Real x, Real) { return 1 / (1 + std::exp(-x)); }},
    {Op::kRelu, "relu(x)", "max(x, 0)", kOrdersData,
     [](Real x, Real) { return x < 0 ? 0 : x; }, [](Int x, Int) { return std::max<Int>(x, 0); }},
    {Op::kIsNan, "is_nan(x)", "Whether x is NaN.", kPredicate,
     [](Real x, Real) { return Real(std::isnan(x)); }},
    {Op::kIsInf, "is_inf(x)", "Whether x is infinite.", kPredicate,
     [](Real x, Real) { return Real(std::isinf(x)); }},
    {Op::kNot, "not(x)", "Whether x is false.", kNone,
     nullptr, [](Int x, Int) { return Int(x == 0); }},
    {Op::kBitNot, "bit_not(x)", "Flips each bit.", kNone, nullptr, [](Int x, Int) { return ~x; }},
    {Op::kAdd, "add(x, y)", "x + y", kArithmetic | kCommutative,
     [](Real x, Real y) { return x + y; }, [](Int x, Int y) { return Int(Wrapping(x) + y); }},
    {Op::kSub, "sub(x, y)", "x - y", kArithmetic,
     [](Real x, Real y) { return x - y; }, [](Int x, Int y) { return Int(Wrapping(x) - y); }},
    {Op::kMul, "mul(x, y)", "x * y", kArithmetic | kCommutative,
     [](Real x, Real y) { return x * y; }, [](Int x, Int y) { return Int(Wrapping(x) * y); }},
    {Op::kDiv, "div(x, y)", "x / y. Integers truncate.", kArithmetic,
     [](Real x, Real y) { return x / y; }, truncated_quotient},
    {Op::kRem, "rem(x, y)", "The remainder with the sign of x.", kNone,
     [](Real x, Real y) { return std::fmod(x, y); },
     [](Int x, Int y) { return Int(x - Wrapping(truncated_quotient(x, y)) * y); }},
    {Op::kPow, "pow(x, y)", "x ^ y", kNone,
     [](Real x, Real y) { return std::pow(x, y); }, integer_power},
    {Op::kFloorDiv, "floor_div(x, y)", "x / y of integers, rounded down.", kNone,
     nullptr, floored_quotient},
    {Op::kFloorMod, "floor_mod(x, y)", "The remainder with the sign of y.", kNone,
     real_floor_mod, integer_floor_mod},
    {Op::kAtan2, "atan2(y, x)", "The angle of the point (x, y).", kNone,
     [](Real y, Real x) { return std::atan2(y, x); }},
    {Op::kMin, "min(x, y)", "The smaller; NaN wins.", kExtreme | kOrdersData | kCommutative,
     [](Real x, Real y) { return x < y || std::isnan(x) ? x : y; },
     [](Int x, Int y) { return std::min(x, y); }},
    {Op::kMax, "max(x, y)", "The larger; NaN wins.", kExtreme | kOrdersData | kCommutative,
     [](Real x, Real y) { return x > y || std::isnan(x) ? x : y; },
     [](Int x, Int y) { return std::max(x, y); }},
    {Op::kAnd, "and(x, y)", "Whether both are true.", kCommutative,
     nullptr, [](Int x, Int y) { return x & y; }},
    {Op::kOr, "or(x, y)", "Whether either is true.", kCommutative,
     nullptr, [](Int x, Int y) { return x | y; }},
    {Op::kXor, "xor(x, y)", "Whether just one is true.", kCommutative,
     nullptr, [](Int x, Int y) { return x ^ y; }},
    {Op::kBitAnd, "bit_and(x, y)", "The bits of both.", kCommutative,
     nullptr, [](Int x, Int y) { return x & y; }},
    {Op::kBitOr, "bit_or(x, y)", "The bits of either.", kCommutative,
     nullptr, [](Int x, Int y) { return x | y; }},
    {Op::kBitXor, "bit_xor(x, y)", "The bits of just one.", kCommutative,
     nullptr, [](Int x, Int y) { return x ^ y; }},
    {Op::kShiftLeft, "shift_left(x, y)", "x << y, for y below the bit width.", kNone,
     nullptr, [](Int x, Int y) { return Int(Wrapping(x) << (y & 63)); }},
    {Op::kShiftRight, "shift_right(x, y)", "x >> y, for y below the bit width. It keeps the sign.", kNone,
     nullptr, [](Int x, Int y) { return x >> (y & 63); }},
    {Op::kEqual, "equal(x, y)", "x == y, of strings too.", kCompares | kCommutative,
     [](Real x, Real y) { return Real(x == y); }, [](Int x, Int y) { return Int(x == y); }},
    {Op::kLess, "less(x, y)", "x < y", kCompares,
     [](Real x, Real y) { return Real(x < y); }, [](Int x, Int y) { return Int(x < y); }},
    {Op::kLessEqual, "less_equal(x, y)", "x <= y", kCompares,
     [](Real x, Real y) { return Real(x <= y); }, [](Int x, Int y) { return Int(x <= y); }},
  };
  // clang-format on
  return kRows;
}

const Row* find_row(Op op) {
  const auto found = std::ranges::find(rows(), op, &Row::op);
  return found == rows().end() ? nullptr : &*found;
}

Types infer_elementwise(const Node& node) {
  Type type{node.is(Trait::kPredicate) ? DType::kBool : data_dtype(node), node.input(0).shape()};
  for (const Value input : node.inputs) {
    if (input.rank() > 0 && input.shape() != type.shape)
      type.shape = broadcast_shapes(type.shape, input.shape());
  }
  return {type};
}

Types infer_row(const Node& node) {
  Types types = infer_elementwise(node);
  const Row& row = *find_row(node.op);
  const DType dtype = data_dtype(node);
  const bool is_defined = is_float(dtype) ? row.on_reals != nullptr : row.on_ints != nullptr;
  require(dtype == DType::kString ? node.op == Op::kEqual : is_defined, "{} does not take {}",
          name_of(node.op), name_of(dtype));
  return types;
}

void multiply_row(const char* x, const char* y, char* product, size_t byte_size) {
  for (size_t at = 0; at < byte_size; at += sizeof(float)) {
    float left = 0;
    float right = 0;
    std::memcpy(&left, x + at, sizeof left);
    std::memcpy(&right, y + at, sizeof right);
    left *= right;
    std::memcpy(product + at, &left, sizeof left);
  }
}

/// Scaling weights is most of the arithmetic in a conversion, so it has a loop of its own.
Tensor multiply_floats(const Tensor& x, const Tensor& y) {
  // A factor for each channel is used again and again, not broadcast.
  Ints varying = y.shape();
  while (varying.size() > 1 && varying.front() == 1) varying.erase(varying.begin());
  const Ints& shape = x.shape();
  const int64_t row_rank =
      std::min<int64_t>(std::max<int64_t>(std::ssize(varying), 1), std::ssize(shape));
  const Ints row(shape.end() - row_rank, shape.end());
  const Bytes factors = broadcasted(y.reshaped(varying), row).bytes();
  const Bytes numbers = x.bytes();
  const Buffer product(numbers.size());
  for (size_t at = 0; at < product.size(); at += factors.size()) {
    multiply_row(numbers.data() + at, factors.data(), product.data() + at, factors.size());
  }
  return {x.dtype(), shape, product.bytes()};
}

template <typename Number>
std::vector<Number> zip(std::vector<Number> x, const std::vector<Number>& y,
                        Number (*function)(Number, Number)) {
  std::ranges::transform(x, y, x.begin(), function);
  return x;
}

Tensor evaluate_row(const Evaluation& call) {
  const Row& row = *find_row(call.op);
  const Tensor x = broadcasted(call.inputs.front(), call.shape);
  if (call.op == Op::kMul && call.dtype == DType::kF32) return multiply_floats(x, call.inputs[1]);
  const Tensor y = broadcasted(call.inputs.back(), call.shape);
  if (is_float(x.dtype())) {
    return Tensor::of_reals(call.dtype, call.shape, zip(x.reals(), y.reals(), row.on_reals));
  }
  return Tensor::of_ints(call.dtype, call.shape, zip(x.ints(), y.ints(), row.on_ints));
}

/// The operand that leaves the other unchanged. Adding 0.0 is left alone: it turns -0.0 into 0.0.
std::optional<double> neutral_element(Op op, DType dtype) {
  if (op == Op::kMul || op == Op::kDiv || op == Op::kFloorDiv || op == Op::kAnd) return 1;
  if ((op == Op::kAdd && !is_float(dtype)) || op == Op::kSub || op == Op::kOr) return 0;
  return std::nullopt;
}

Value simplify_row(Builder& b, const Node& node) {
  const Value x = node.inputs.front();
  const Value y = node.inputs.back();
  if (node.op == Op::kNot && x.is(Op::kNot)) return x.input(0);
  const auto neutral = neutral_element(node.op, x.dtype());
  if (!neutral) return {};
  const Dims& shape = node.type().shape;
  const auto leaves_alone = [&](Value operand, Value other) {
    const auto number = uniform_number(operand);
    return number == neutral && !std::signbit(*number) && other.size() == product(shape);
  };
  if (leaves_alone(y, x)) return b.reshape(x, shape);
  return node.is(Trait::kCommutative) && leaves_alone(x, y) ? b.reshape(y, shape) : Value();
}

Types infer_select(const Node& node) {
  require(node.input(0).dtype() == DType::kBool, "a condition is not boolean");
  return infer_elementwise(node);
}

Tensor evaluate_select(const Evaluation& call) {
  Ints rows = broadcasted(call.inputs[0], call.shape).ints();
  const int64_t count = std::ssize(rows);
  for (int64_t i = 0; i < count; ++i) rows[i] = rows[i] != 0 ? i : count + i;
  std::string both(broadcasted(call.inputs[1], call.shape).bytes().view());
  both += broadcasted(call.inputs[2], call.shape).bytes().view();
  return read_rows({call.dtype, {2 * count}, Bytes(std::move(both))}, 1, rows, call.shape);
}

Value simplify_select(Builder& b, const Node& node) {
  const Value condition = node.input(0);
  if (condition.is(Op::kNot)) return b.select(condition.input(0), node.input(2), node.input(1));
  if (const Tensor* known = condition.constant()) {
    const Ints choices = known->ints();
    const int64_t noes = std::ranges::count(choices, 0);
    if (noes > 0 && noes < std::ssize(choices)) return {};
    return b.broadcast_to(node.input(noes == 0 ? 1 : 2), node.type().shape);
  }
  if (node.type().dtype != DType::kBool) return {};
  return (condition & node.input(1)) | (~condition & node.input(2));
}

Types infer_cast(const Node& node) {
  const DType from = node.input(0).dtype();
  const DType to = node.as<CastAttrs>().dtype;
  require((from == DType::kString) == (to == DType::kString), "cannot cast {} to {}", name_of(from),
          name_of(to));
  return {{to, node.input(0).shape()}};
}

Tensor evaluate_cast(const Evaluation& call) {
  const Tensor& x = call.inputs[0];
  if (is_float(x.dtype()) || (x.dtype() == DType::kU64 && is_float(call.dtype))) {
    return Tensor::of_reals(call.dtype, call.shape, x.reals());
  }
  return Tensor::of_ints(call.dtype, call.shape, x.ints());
}

Value simplify_cast(Builder& b, const Node& node) {
  const Value x = node.input(0);
  const DType to = node.as<CastAttrs>().dtype;
  if (x.dtype() == to) return x;
  if (!x.is(Op::kCast)) return {};
  // A cast may go only if it loses nothing, and if going round it does not change how values wrap.
  const DType from = x.input(0).dtype();
  const bool keeps_kind = is_float(from) == is_float(x.dtype()) || from == DType::kBool;
  const bool is_lossless = holds_all(x.dtype(), from) && (keeps_kind || to == from);
  return is_lossless ? b.cast(x.input(0), to) : Value();
}

}  // namespace

void define_elementwise_ops(OpTable& table) {
  using enum Trait;
  for (const Row& row : rows()) {
    table.define(row.op, row.signature, kElementwise | row.traits, row.meaning,
                 {infer_row, evaluate_row, simplify_row});
  }
  // These fold through their decompositions.
  const Behaviour composite{infer_elementwise};
  table.define(Op::kElu, "elu(x)", kElementwise, "x if it is positive, else expm1(x).", composite);
  table.define(Op::kSelu, "selu(x)", kElementwise,
               "1.0507 * (x if it is positive, else 1.6733 * expm1(x)).", composite);
  table.define(Op::kSoftplus, "softplus(x)", kElementwise, "log(1 + exp(x))", composite);
  table.define(Op::kSoftsign, "softsign(x)", kElementwise, "x / (1 + abs(x))", composite);
  table.define(Op::kHardSwish, "hard_swish(x)", kElementwise, "x * clamp(x + 3, 0, 6) / 6",
               composite);
  table.define<HardSigmoidAttrs>(Op::kHardSigmoid, "hard_sigmoid(x)", kElementwise,
                                 "clamp(`alpha` * x + `beta`, 0, 1)", composite);
  table.define<LeakyReluAttrs>(
      Op::kLeakyRelu, "leaky_relu(x, slopes?)", kElementwise,
      "x if it is positive, else x times the slopes, or without them `alpha`.", composite);
  table.define<GeluAttrs>(Op::kGelu, "gelu(x)", kElementwise,
                          "x * (1 + erf(x / sqrt(2))) / 2, or its approximation with `tanh`.",
                          composite);
  table.define(Op::kClamp, "clamp(x, lowest, highest)", kElementwise | kOrdersData,
               "min(max(x, lowest), highest)", composite);

  table.define(Op::kSelect, "select(condition: bool, x, y)", kElementwise | kMovesData,
               "x where the condition holds, and y elsewhere.",
               {infer_select, evaluate_select, simplify_select});
  table.define<CastAttrs>(
      Op::kCast, "cast(x)", kElementwise,
      "x as `dtype`. Floats truncate to integers, integers wrap, and all but 0 is true.",
      {infer_cast, evaluate_cast, simplify_cast});
}

}  // namespace tensorferry

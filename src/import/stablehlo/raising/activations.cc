#include "import/stablehlo/raising/spellings.h"
#include "ir/numbers.h"

namespace tensorferry::stablehlo {
namespace {

constexpr double kSeluAlpha = 1.6732632423543772;
constexpr double kSeluScale = 1.0507009873554805;

Value as_sigmoid_or_softsign(Builder& b, Value y) {
  const Value rest = beside_number(y.input(1), Op::kAdd, 1);
  const Value x = operand_of(operand_of(rest, Op::kExp), Op::kNeg);
  if (x && uniform_number(y.input(0)) == 1.0 && x.shape() == y.shape()) {
    return b.apply(Op::kSigmoid, x);
  }
  return operand_of(rest, Op::kAbs) == y.input(0) ? b.apply(Op::kSoftsign, y.input(0)) : Value();
}

Value as_bounded_relu(Builder& b, Value y) {
  const Value x = operand_of(y.input(0), Op::kRelu);
  const double top = uniform_number(y.input(1)).value_or(0);
  return x && top > 0 && x.shape() == y.shape() ? b.clamp(x, 0, top) : Value();
}

/// The x of `x > 0 ? x : alpha * expm1(x > 0 ? 0 : x)`.
Value operand_of_elu(Builder& b, Value y, double alpha) {
  if (!y.is(Op::kSelect)) return {};
  const Value x = y.input(1);
  const Value curve = alpha == 1 ? y.input(2) : beside_number(y.input(2), Op::kMul, alpha);
  const Value negative = operand_of(curve, Op::kExpm1);
  const bool is_elu =
      negative && y.input(0) == b.less(0, x) && negative == b.select(y.input(0), 0, x);
  return is_elu ? x : Value();
}

Value as_selu(Builder& b, Value y) {
  const Value elu = y.dtype() == DType::kF32 ? beside_number(y, Op::kMul, kSeluScale) : Value();
  const Value x = elu ? operand_of_elu(b, elu, kSeluAlpha) : Value();
  return x ? b.apply(Op::kSelu, x) : Value();
}

/// logaddexp(x, 0), which passes a NaN on by itself.
Value as_softplus(Builder& b, Value y) {
  if (!y.input(0).is(Op::kEqual) || !y.input(1).is(Op::kAdd)) return {};
  const Value x = operand_of(y.input(1).input(0), Op::kRelu);
  if (!x || y.input(0) != b.equal(x, x) || beside_number(y.input(2), Op::kAdd, 0) != x) return {};
  const Value tail = b.apply(Op::kLog1p, b.apply(Op::kExp, -b.apply(Op::kAbs, x)));
  return y.input(1).input(1) == tail ? b.apply(Op::kSoftplus, x) : Value();
}

}  // namespace

Value as_plain_activation(Builder& b, Value y) {
  switch (y.node->op) {
    case Op::kDiv:
      return as_sigmoid_or_softsign(b, y);
    case Op::kMin:
      return as_bounded_relu(b, y);
    case Op::kMul:
      return as_selu(b, y);
    case Op::kSelect:
      if (const Value x = operand_of_elu(b, y, 1)) return b.apply(Op::kElu, x);
      return as_softplus(b, y);
    default:
      return {};
  }
}

}  // namespace tensorferry::stablehlo

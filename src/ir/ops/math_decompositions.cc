// Elementwise ops in terms of more basic ones, accurate in the tails too.
#include <cmath>
#include <numbers>

#include "ir/builder.h"
#include "ir/op_info.h"

namespace tensorferry {
namespace {

using Unary = Value (*)(Builder&, Value);
using Binary = Value (*)(Builder&, Value, Value);

template <Unary kFunction>
Values unary(Builder& b, const Node& node) {
  return {kFunction(b, node.input(0))};
}

template <Binary kFunction>
Values binary(Builder& b, const Node& node) {
  return {kFunction(b, node.input(0), node.input(1))};
}

Value rsqrt(Builder& b, Value x) { return b.apply(Op::kReciprocal, b.apply(Op::kSqrt, x)); }

Value reciprocal(Builder& /*b*/, Value x) { return 1 / x; }

Value relu(Builder& b, Value x) { return b.max(x, 0); }

Value sigmoid(Builder& b, Value x) { return 1 / (1 + b.apply(Op::kExp, -x)); }

Value is_inf(Builder& b, Value x) { return b.equal(b.apply(Op::kAbs, x), HUGE_VAL); }

Value gelu(Builder& b, Value x) {
  return x * (b.apply(Op::kErf, x / std::numbers::sqrt2) + 1) * 0.5;
}

/// 1 - erf(x) cancels for large x, where Laplace's continued fraction converges fast.
Value erfc(Builder& b, Value x) {
  const bool is_double = x.dtype() == DType::kF64;
  const double tail_start = is_double ? 2.0 : 1.5;
  const Value far = b.max(x, tail_start);
  Value fraction = far;
  for (int level = is_double ? 48 : 14; level > 0; --level) fraction = far + level / 2.0 / fraction;
  const Value tail = b.apply(Op::kExp, -(far * far)) * std::numbers::inv_sqrtpi / fraction;
  return b.select(b.less(tail_start, x), tail, 1 - b.apply(Op::kErf, x));
}

/// Where truncation and flooring differ: an inexact division with operands of opposite signs.
Value rounds_up(Builder& b, Value remainder, Value y) {
  return b.less(b.apply(Op::kSign, remainder) * b.apply(Op::kSign, y), 0);
}

Value floor_div(Builder& b, Value x, Value y) {
  const Value quotient = x / y;
  if (is_unsigned(x.dtype())) return quotient;
  return quotient - b.cast(rounds_up(b, x - quotient * y, y), x.dtype());
}

Value floor_mod(Builder& b, Value x, Value y) { return x - b.apply(Op::kFloorDiv, x, y) * y; }

Values leaky_relu(Builder& b, const Node& node) {
  const Value x = node.input(0);
  return {b.select(b.less(0, x), x, x * node.attrs.real("alpha"))};
}

Values clamp(Builder& b, const Node& node) {
  return {b.min(b.max(node.input(0), node.input(1)), node.input(2))};
}

}  // namespace

void define_math_decompositions(OpTable& table) {
  table[Op::kRsqrt].decompose = unary<rsqrt>;
  table[Op::kReciprocal].decompose = unary<reciprocal>;
  table[Op::kRelu].decompose = unary<relu>;
  table[Op::kSigmoid].decompose = unary<sigmoid>;
  table[Op::kIsInf].decompose = unary<is_inf>;
  table[Op::kGelu].decompose = unary<gelu>;
  table[Op::kErfc].decompose = unary<erfc>;
  table[Op::kFloorDiv].decompose = binary<floor_div>;
  table[Op::kFloorMod].decompose = binary<floor_mod>;
  table[Op::kLeakyRelu].decompose = leaky_relu;
  table[Op::kClamp].decompose = clamp;
}

}  // namespace tensorferry

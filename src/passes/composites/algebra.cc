#include "passes/composites/algebra.h"

#include <algorithm>
#include <cmath>

#include "ir/numbers.h"

namespace tensorferry {
namespace {

constexpr int kProductLevels = 4;
constexpr int kSumLevels = 2;
constexpr int kPolynomialLevels = 6;

void add_summands(std::vector<Summand>& found, Value value, double sign, int levels) {
  if (levels == 0 || (!value.is(Op::kAdd) && !value.is(Op::kSub))) {
    found.push_back({sign, value});
    return;
  }
  add_summands(found, value.input(0), sign, levels - 1);
  add_summands(found, value.input(1), value.is(Op::kSub) ? -sign : sign, levels - 1);
}

std::optional<Cubic> multiplied(const Cubic& left, const Cubic& right) {
  Cubic result{};
  for (size_t i = 0; i < left.size(); ++i) {
    for (size_t j = 0; j < right.size(); ++j) {
      if (left[i] == 0 || right[j] == 0) continue;
      if (i + j >= result.size()) return std::nullopt;
      result[i + j] += left[i] * right[j];
    }
  }
  return result;
}

std::optional<Cubic> combined(Op op, Cubic left, const Cubic& right) {
  if (op == Op::kMul) return multiplied(left, right);
  if (op == Op::kAdd) {
    std::ranges::transform(left, right, left.begin(), std::plus());
    return left;
  }
  if (right != Cubic{right[0]}) return std::nullopt;
  if (op == Op::kDiv) return multiplied(left, {1 / right[0]});
  if (left != Cubic{0, 1} || (right[0] != 2 && right[0] != 3)) return std::nullopt;
  return right[0] == 2 ? Cubic{0, 0, 1} : Cubic{0, 0, 0, 1};
}

std::optional<Cubic> polynomial_of(Value value, Value x, int levels) {
  if (value == x) return Cubic{0, 1};
  if (const auto number = uniform_number(value)) return Cubic{*number};
  const Op op = value.node->op;
  const bool is_arithmetic =
      op == Op::kAdd || op == Op::kMul || op == Op::kDiv || op == Op::kPow || op == Op::kNeg;
  if (levels == 0 || !is_arithmetic) return std::nullopt;
  const auto left = polynomial_of(value.input(0), x, levels - 1);
  if (!left) return std::nullopt;
  if (op == Op::kNeg) return multiplied(*left, {-1});
  const auto right = polynomial_of(value.input(1), x, levels - 1);
  return right ? combined(op, *left, *right) : std::nullopt;
}

}  // namespace

bool is_nearly(double number, double expected, DType dtype) {
  const double precision = dtype == DType::kF64 ? 1e-15 : 2e-7;
  return std::fabs(number - expected) <= precision * std::fabs(expected);
}

Product::Product(Value value, Value whole) { add(value, whole, kProductLevels); }

void Product::add(Value value, Value whole, int levels) {
  if (const auto number = uniform_number(value)) {
    scale *= *number;
    return;
  }
  parts.push_back(value);
  const bool may_split = levels > 0 && value != whole;
  if (may_split && value.is(Op::kMul)) {
    add(value.input(0), whole, levels - 1);
    add(value.input(1), whole, levels - 1);
  } else if (may_split && value.is(Op::kNeg)) {
    scale = -scale;
    add(value.input(0), whole, levels - 1);
  } else if (may_split && value.is(Op::kReciprocal)) {
    divisors.push_back(value.input(0));
  } else if (may_split && value.is(Op::kDiv)) {
    if (const auto number = uniform_number(value.input(1))) {
      scale /= *number;
    } else {
      divisors.push_back(value.input(1));
    }
    add(value.input(0), whole, levels - 1);
  } else {
    factors.push_back(value);
  }
}

bool Product::take(Value factor) {
  const auto found = std::ranges::find(factors, factor);
  if (found == factors.end()) return false;
  factors.erase(found);
  return true;
}

bool Product::is(double expected, Value x) const {
  return factors == Values{x} && divisors.empty() && is_nearly(scale, expected, x.dtype());
}

Value Product::times(Value x) const {
  for (const Value factor : factors) x = x * factor;
  for (const Value divisor : divisors) x = x / divisor;
  return x * scale;
}

std::vector<Summand> summands_of(Value sum) {
  std::vector<Summand> found;
  add_summands(found, sum, 1, kSumLevels);
  return found;
}

bool is_polynomial(Value value, Value x, const Cubic& expected) {
  const auto found = polynomial_of(value, x, kPolynomialLevels);
  return found && std::ranges::equal(*found, expected, [&](double number, double wanted) {
           return is_nearly(number, wanted, x.dtype());
         });
}

std::optional<WithNumber> with_number(Value value, Op op) {
  if (!value.is(op)) return std::nullopt;
  for (const size_t place : {1, 0}) {
    if (const auto number = uniform_number(value.input(place))) {
      return WithNumber{value.input(1 - place), *number};
    }
  }
  return std::nullopt;
}

}  // namespace tensorferry

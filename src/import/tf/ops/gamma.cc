// The logarithm of the gamma function, which no target has.
#include <cmath>
#include <numbers>

#include "import/tf/registry.h"

namespace tensorferry::tf {
namespace {

using std::numbers::pi;

constexpr int kStirlingStart = 10;

/// Stirling's series, which reaches double precision from kStirlingStart on.
Value log_gamma_of_large(Builder& b, Value x) {
  Value series = b.scalar(x.dtype(), 1.0 / 156);
  for (const double coefficient :
       {-691.0 / 360360, 1.0 / 1188, -1.0 / 1680, 1.0 / 1260, -1.0 / 360, 1.0 / 12}) {
    series = series / (x * x) + coefficient;
  }
  return (x - 0.5) * (b.apply(Op::kLog, x) - 1) + (std::log(2 * pi) - 1) / 2 + series / x;
}

/// gamma(x) = gamma(x + n) / (x * (x + 1) * ... * (x + n - 1)).
Value log_gamma_of_positive(Builder& b, Value x) {
  Value rising = x;
  for (int i = 1; i < kStirlingStart; ++i) rising = rising * (x + i);
  const Value is_small = b.less(x, kStirlingStart);
  const Value result = log_gamma_of_large(b, b.select(is_small, x + kStirlingStart, x)) -
                       b.apply(Op::kLog, b.select(is_small, rising, 1));
  return b.select(b.equal(x, 1) | b.equal(x, 2), 0, result);
}

/// In float64, since the terms cancel near 1 and 2. gamma(x) * gamma(-x) = -pi / (x * sin(pi * x)).
Value log_gamma(Builder& b, const SourceNode& node) {
  const Value x = b.cast(node.input(0), DType::kF64);
  const Value size = b.apply(Op::kAbs, x);
  const Value positive = log_gamma_of_positive(b, size);
  const Value sine = b.apply(Op::kSin, b.apply(Op::kAbs, x - b.apply(Op::kRound, x)) * pi);
  const Value negative = -(b.apply(Op::kLog, sine / pi) + b.apply(Op::kLog, size) + positive);
  const Value finite = b.select(b.less(x, 0), negative, positive);
  const Value is_pole = b.less_equal(x, 0) & b.equal(x, b.apply(Op::kRound, x));
  return b.cast(b.select(is_pole, HUGE_VAL, finite), node.input(0).dtype());
}

}  // namespace

void register_gamma_ops(Registry& ops) { ops.add("Lgamma", log_gamma); }

}  // namespace tensorferry::tf

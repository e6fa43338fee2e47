// inverse_erf(x) / x is a smooth function of the depth -log(1 - x^2), and grows as its root.
#include "import/lowering/quantiles.h"

#include <cmath>
#include <numbers>

#include "import/lowering/series.h"

namespace tensorferry::lowering {
namespace {

constexpr double kTailDepth = 4;

/// inverse_erf(x) / x.
double slope_at_depth(double depth) {
  constexpr double kBeyondAll = 30;
  const double x = std::sqrt(-std::expm1(-depth));
  const double tail = std::exp(-depth) / (1 + x);
  const auto falls_short = [&](double y) {
    return x < 0.5 ? std::erf(y) < x : std::erfc(y) > tail;
  };
  return bisect(0, kBeyondAll, falls_short) / x;
}

/// `rest` is 1 - x^2, from where it has not yet been rounded away.
Value inverse_erf_with_rest(Builder& b, Value x, Value rest) {
  // About that of the least number of the type.
  const double deepest = x.dtype() == DType::kF64 ? 709 : 104;
  const Value depth = -b.apply(Op::kLog, rest);
  const Value centre = fitted(b, depth, 0, kTailDepth, slope_at_depth);
  const Value over_root =
      fitted(b, b.apply(Op::kLog, depth), std::log(kTailDepth), std::log(deepest),
             [](double log) { return slope_at_depth(std::exp(log)) / std::exp(log / 2); });
  const Value tail = over_root * b.apply(Op::kSqrt, depth);
  const Value finite = b.select(b.less(kTailDepth, depth), tail, centre) * x;
  const Value end = b.select(b.less(x, 0), b.scalar(x.dtype(), -HUGE_VAL), HUGE_VAL);
  return b.select(b.equal(rest, 0), end, finite);
}

}  // namespace

Value inverse_erf(Builder& b, Value x) {
  const Value below = 1 - x;
  return inverse_erf_with_rest(b, x, below * (x + 1));
}

Value normal_quantile(Builder& b, Value p) {
  const Value rest = (1 - p) * 4 * p;
  return inverse_erf_with_rest(b, p * 2 - 1, rest) * std::numbers::sqrt2;
}

}  // namespace tensorferry::lowering

#include "import/lowering/series.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "ir/axes.h"

namespace tensorferry::lowering {
namespace {

constexpr int kMostSeriesTerms = 64;

/// Those of the polynomial that equals `function` at Chebyshev's nodes in [-1, 1].
Reals chebyshev_coefficients(const std::function<double(double)>& function) {
  Reals coefficients(kMostSeriesTerms);
  for (int node = 0; node < kMostSeriesTerms; ++node) {
    const double angle = std::numbers::pi * (node + 0.5) / kMostSeriesTerms;
    const double share = function(std::cos(angle)) / kMostSeriesTerms;
    for (int k = 0; k < kMostSeriesTerms; ++k) {
      coefficients[k] += (k == 0 ? 1 : 2) * share * std::cos(k * angle);
    }
  }
  return coefficients;
}

/// By T(k + 1) = 2 x T(k) - T(k - 1), where T(-1) is T(1).
Reals as_powers(const Reals& chebyshev) {
  const size_t count = chebyshev.size();
  Reals powers(count);
  Reals current(count + 1);
  Reals previous(count + 1);
  current[0] = previous[1] = 1;
  for (const double coefficient : chebyshev) {
    for (size_t i = 0; i < count; ++i) powers[i] += coefficient * current[i];
    for (size_t i = 0; i <= count; ++i)
      previous[i] = (i > 0 ? 2 * current[i - 1] : 0) - previous[i];
    std::swap(current, previous);
  }
  return powers;
}

/// How many terms there are up to the last that is more than this share of the largest.
size_t terms_that_count(const Reals& terms, double share) {
  const auto size = [](double term) { return std::fabs(term); };
  const double least = size(std::ranges::max(terms, {}, size)) * share;
  size_t count = terms.size();
  while (count > 1 && size(terms[count - 1]) <= least) --count;
  return count;
}

}  // namespace

double epsilon_of(DType dtype) {
  return dtype == DType::kF64 ? std::numeric_limits<double>::epsilon()
                              : std::numeric_limits<float>::epsilon();
}

Value polynomial(Builder& b, Value x, const Reals& coefficients) {
  Value total = b.scalar(x.dtype(), coefficients.back());
  for (size_t i = coefficients.size() - 1; i > 0; --i) total = total * x + coefficients[i - 1];
  return total;
}

Value power_series(Builder& b, Value x, double reach,
                   const std::function<double(int)>& coefficient) {
  Reals coefficients;
  Reals terms;
  for (int k = 0; k < kMostSeriesTerms; ++k) {
    terms.push_back(coefficients.emplace_back(coefficient(k)) * std::pow(reach, k));
  }
  coefficients.resize(terms_that_count(terms, epsilon_of(x.dtype()) / 4));
  return polynomial(b, x, coefficients);
}

Value fitted(Builder& b, Value x, double low, double high,
             const std::function<double(double)>& function) {
  // The coefficients are themselves computed in double precision.
  constexpr double kNoise = 2e-14;
  const double centre = (low + high) / 2;
  const double radius = (high - low) / 2;
  Reals chebyshev = chebyshev_coefficients([&](double t) { return function(centre + radius * t); });
  chebyshev.resize(terms_that_count(chebyshev, std::max(epsilon_of(x.dtype()) / 4, kNoise)));
  return polynomial(b, (x - centre) * (1 / radius), as_powers(chebyshev));
}

/// Lentz's method, which keeps the ratios of successive numerators and denominators.
Value continued_fraction(Builder& b, Value first,
                         const std::function<std::pair<Value, Value>(Value n)>& terms) {
  constexpr int kMostTerms = 10'000;
  const DType dtype = first.dtype();
  const Dims& shape = first.shape();
  const auto off_zero = [&](Value x) {
    return b.select(b.equal(x, 0), epsilon_of(dtype) * epsilon_of(dtype), x);
  };
  const Values start{b.scalar(dtype, 1), b.full(DType::kBool, shape, 1), off_zero(first),
                     off_zero(first), b.full(dtype, shape, 0)};
  return b.while_loop(b.scalar(DType::kBool, 1), start, [&](const Values& now) {
    const auto [numerator, denominator] = terms(now[0]);
    const Value above = b.assume(off_zero(denominator + numerator / now[3]), shape);
    const Value below = b.assume(1 / off_zero(denominator + numerator * now[4]), shape);
    const Value change = above * below;
    const Value is_open = now[1] & b.less(epsilon_of(dtype), b.apply(Op::kAbs, change - 1));
    const Value any_open = b.reduce(Op::kReduceMax, b.flatten(is_open), {0});
    return Values{any_open & b.less(now[0], kMostTerms),     now[0] + 1, is_open,
                  b.select(now[1], now[2] * change, now[2]), above,      below};
  })[2];
}

double bisect(double from, double to, const std::function<bool(double)>& is_before) {
  for (double middle = (from + to) / 2; middle != from && middle != to; middle = (from + to) / 2) {
    (is_before(middle) ? from : to) = middle;
  }
  return to;
}

}  // namespace tensorferry::lowering

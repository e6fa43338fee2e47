// Near 0, each is its power series. Further out it is its limit for large x, times a polynomial in
// 1 / x that is fitted to an integral.
#include "import/lowering/bessel.h"

#include <cmath>
#include <complex>
#include <numbers>

#include "import/lowering/series.h"

namespace tensorferry::lowering {
namespace {

/// Beyond it, the terms of the series cancel. Those of I do not.
constexpr double kBesselSeriesEnd = 2;
constexpr double kPositiveSeriesEnd = 8;

/// (x / 2)^order times the sum of weight(k) * (sign * x^2 / 4)^k / (k! (k + order)!).
Value bessel_series(Builder& b, int order, Value x, double sign, double end,
                    const std::function<double(int)>& weight) {
  const Value sum = power_series(b, x * x, end * end, [&](int k) {
    return weight(k) * std::pow(sign / 4, k) / (std::tgamma(k + 1) * std::tgamma(k + order + 1));
  });
  return order == 0 ? sum : sum * x * 0.5;
}

/// J for the `sign` -1, and I for 1.
Value first_kind_series(Builder& b, int order, Value x, double sign, double end) {
  return bessel_series(b, order, x, sign, end, [](int /*k*/) { return 1.0; });
}

/// pi / 2 * Y for the `sign` -1. For 1, it is -K0 or K1.
Value second_kind_series(Builder& b, int order, Value x, double sign) {
  const auto harmonic = [](int n) {
    double sum = 0;
    for (int i = 1; i <= n; ++i) sum += 1.0 / i;
    return sum;
  };
  const Value rest = bessel_series(b, order, x, sign, kBesselSeriesEnd, [&](int k) {
    return std::numbers::egamma - std::numbers::ln2 - (harmonic(k) + harmonic(k + order)) / 2;
  });
  const Value first_kind = first_kind_series(b, order, x, sign, kBesselSeriesEnd);
  const Value sum = b.apply(Op::kLog, x) * first_kind + rest;
  return order == 0 ? sum : sum + sign / x;
}

/// K(1 / w) over its limit for small w. An imaginary w gives the same for Hankel's function. The
/// integrand is a Gaussian times a smooth factor, for which the trapezoidal rule is exact enough.
std::complex<double> hankel_correction(int order, std::complex<double> w) {
  constexpr double kStep = 0.125;
  constexpr int kSteps = 56;
  std::complex<double> sum = 0;
  for (int i = -kSteps; i <= kSteps; ++i) {
    const double square = i * kStep * i * kStep;
    const std::complex<double> root = std::sqrt(1.0 + w * (square / 2));
    sum += std::exp(-square) * (order == 0 ? 1.0 / root : root * square);
  }
  return sum * kStep / std::tgamma(order + 0.5);
}

/// sqrt(x) * exp(-x) * I(x), from the mean of exp(x * cos(t)) * cos(order * t) over half a turn.
double scaled_first_kind(int order, double x) {
  const int steps = 32 + static_cast<int>(8 * std::sqrt(x));
  double sum = 0;
  for (int i = 0; i < steps; ++i) {
    const double angle = std::numbers::pi * (i + 0.5) / steps;
    sum += std::exp(-2 * x * std::pow(std::sin(angle / 2), 2)) * std::cos(order * angle);
  }
  return std::sqrt(x) * sum / steps;
}

/// `function(1 / x) / sqrt(x)`, from `start` on.
Value decaying(Builder& b, Value x, double start, const std::function<double(double)>& function) {
  const Value correction = fitted(b, 1 / x, 0, 1 / start, function);
  return correction / b.apply(Op::kSqrt, x);
}

/// J or Y from kBesselSeriesEnd on. Their phase lags x by an odd multiple of pi / 4, which goes
/// into the amplitudes, since subtracting it from a large x would round.
Value oscillation(Builder& b, int order, Value x, bool second_kind) {
  const double lag = std::numbers::pi / 4 * (1 + 2 * order + (second_kind ? 2 : 0));
  const auto amplitude = [&](double w) {
    return hankel_correction(order, {0, w}) * std::polar(std::sqrt(2 / std::numbers::pi), -lag);
  };
  const auto wave = [&](Op op, const std::function<double(double)>& share) {
    const Value height = decaying(b, x, kBesselSeriesEnd, share);
    return height * b.apply(op, x);
  };
  const Value cosines = wave(Op::kCos, [&](double w) { return amplitude(w).real(); });
  return cosines - wave(Op::kSin, [&](double w) { return amplitude(w).imag(); });
}

/// Functions of the first kind are as even or odd as their order.
Value with_parity(Builder& b, int order, Value x, Value of_size) {
  return order == 0 ? of_size : b.select(b.less(x, 0), -of_size, of_size);
}

}  // namespace

Value bessel_j(Builder& b, int order, Value x) {
  const Value size = b.apply(Op::kAbs, x);
  const Value near = first_kind_series(b, order, x, -1, kBesselSeriesEnd);
  const Value far = with_parity(b, order, x, oscillation(b, order, size, false));
  return b.select(b.less(kBesselSeriesEnd, size), far, near);
}

Value bessel_y(Builder& b, int order, Value x) {
  const Value near = second_kind_series(b, order, x, -1) * (2 / std::numbers::pi);
  const Value far = oscillation(b, order, x, true);
  const Value finite = b.select(b.less(kBesselSeriesEnd, x), far, near);
  return b.select(b.equal(x, 0), -HUGE_VAL, finite);
}

Value bessel_i(Builder& b, int order, Value x, bool scaled) {
  const Value size = b.apply(Op::kAbs, x);
  Value near = first_kind_series(b, order, size, 1, kPositiveSeriesEnd);
  Value far = decaying(b, size, kPositiveSeriesEnd,
                       [&](double w) { return scaled_first_kind(order, 1 / w); });
  if (scaled) {
    near = near * b.apply(Op::kExp, -size);
  } else {
    far = far * b.apply(Op::kExp, size);
  }
  return with_parity(b, order, x, b.select(b.less(kPositiveSeriesEnd, size), far, near));
}

Value bessel_k(Builder& b, int order, Value x, bool scaled) {
  Value near = second_kind_series(b, order, x, 1) * (order == 0 ? -1 : 1);
  Value far = decaying(b, x, kBesselSeriesEnd, [&](double w) {
    return hankel_correction(order, w).real() * std::sqrt(std::numbers::pi / 2);
  });
  if (scaled) {
    near = near * b.apply(Op::kExp, x);
  } else {
    far = far * b.apply(Op::kExp, -x);
  }
  const Value finite = b.select(b.less(kBesselSeriesEnd, x), far, near);
  return b.select(b.equal(x, 0), HUGE_VAL, finite);
}

}  // namespace tensorferry::lowering

#include "import/lowering/gamma.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "import/lowering/series.h"

namespace tensorferry::lowering {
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

/// The sum of (centre + n)^-power, the tail by Euler and Maclaurin. For the power 1, it is what is
/// left beside the logarithm that diverges.
double sum_of_powers(double centre, int power) {
  constexpr int kTerms = 1000;
  const double end = centre + kTerms;
  const double last = std::pow(end, -power);
  const double integral = power == 1 ? -std::log(end) : last * end / (power - 1);
  double sum = integral + last * (0.5 + power / (12 * end));
  for (int n = kTerms - 1; n >= 0; --n) sum += std::pow(centre + n, -power);
  return sum;
}

/// Of log |gamma| round `centre`.
double taylor_coefficient(double centre, int power) {
  return (power % 2 == 0 ? 1 : -1) * sum_of_powers(centre, power) / power;
}

/// Of 2 + `offset`, which is within 1/2 of 0. Each term adds two bits.
Value log_gamma_near_two(Builder& b, Value offset) {
  Value series = b.scalar(offset.dtype(), 0);
  for (int power = offset.dtype() == DType::kF64 ? 26 : 12; power > 1; --power) {
    series = (series + taylor_coefficient(2, power)) * offset;
  }
  return (series + (1 - std::numbers::egamma)) * offset;
}

/// gamma(x + 1) = x * gamma(x) leads to there, and nothing cancels at the zeros, 1 and 2.
Value log_gamma_of_positive(Builder& b, Value x) {
  const Value whole = b.apply(Op::kRound, x);
  const Value offset = x - whole;
  Value falling = b.select(b.equal(whole, 0), x, 1);
  for (int step = 1; step <= kStirlingStart - 2; ++step) {
    falling = falling * b.select(b.less(step + 1, whole), x - step, 1);
  }
  const Value steps = b.apply(Op::kLog, falling);
  const Value below = b.select(b.equal(whole, 0), steps, 0) + b.apply(Op::kLog1p, offset);
  const Value small = log_gamma_near_two(b, offset) + b.select(b.less(whole, 2), -below, steps);
  return b.select(b.less(x, kStirlingStart), small, log_gamma_of_large(b, x));
}

/// Where |gamma| is 1, between a pole and a point at which it is less.
double zero_between(double pole, double other) {
  return bisect(pole, other, [](double x) { return std::fabs(std::tgamma(x)) > 1; });
}

/// Below -2, each half of an interval between poles has a zero, at which the terms of `estimate`
/// cancel. Near it this takes the Taylor series instead. From -10 on, no float32 is that near.
Value refined_near_negative_zeros(Builder& b, Value x, Value estimate) {
  constexpr int kFirstHalf = 4;
  constexpr int kZeros = 16;
  constexpr int kPowers = 6;
  Reals zeros;
  for (int half = kFirstHalf; half < kFirstHalf + kZeros; ++half) {
    zeros.push_back(zero_between(-std::ceil(half / 2.0), -std::floor(half / 2.0) - 0.5));
  }
  const Value half = b.apply(Op::kFloor, x * -2) - kFirstHalf;
  const Value has_zero = b.less_equal(0, half) & b.less(half, kZeros);
  const Value row = b.cast(b.select(has_zero, half, 0), DType::kI32);
  const auto look_up = [&](const auto& of_zero) {
    Reals column(kZeros);
    std::ranges::transform(zeros, column.begin(), of_zero);
    return b.gather(b.constant(Tensor::of_reals(x.dtype(), {kZeros}, column)), row, 0);
  };
  const auto radius = [](double zero) { return std::fabs(zero - std::round(zero)); };
  const Value offset = x - look_up([](double zero) { return zero; }) -
                       look_up([](double zero) { return zero - static_cast<float>(zero); });
  const Value share = offset / look_up(radius);
  Value series = b.scalar(x.dtype(), 0);
  for (int power = kPowers; power > 0; --power) {
    const auto scaled = [&](double zero) {
      return taylor_coefficient(zero, power) * std::pow(radius(zero), power);
    };
    series = (series + look_up(scaled)) * share;
  }
  return b.select(has_zero & b.less(b.apply(Op::kAbs, share), 1.0 / 16), series, estimate);
}

Value is_whole(Builder& b, Value x) { return b.equal(x, b.apply(Op::kRound, x)); }

Value is_pole(Builder& b, Value x) { return b.less_equal(x, 0) & is_whole(b, x); }

Value is_even(Builder& b, Value x) { return is_whole(b, x * 0.5); }

/// Bernoulli's number B(2k) over (2k)!.
double bernoulli_share(int k) {
  return (k % 2 == 0 ? -2 : 2) * sum_of_powers(1, 2 * k) / std::pow(2 * pi, 2 * k);
}

/// How many of those an asymptotic series needs from kStirlingStart on.
int bernoulli_terms(Value x) { return x.dtype() == DType::kF64 ? 9 : 4; }

/// The kStirlingStart numbers from `x` on, along a new last axis.
Value steps_from(Builder& b, Value x) {
  return b.unsqueeze(x, -1) + b.iota(kStirlingStart, x.dtype());
}

Value digamma_of_positive(Builder& b, Value x) {
  const Value far = x + kStirlingStart;
  Reals coefficients{0};
  for (int k = 1; k <= bernoulli_terms(x); ++k) {
    coefficients.push_back(bernoulli_share(k) * std::tgamma(2 * k));
  }
  const Value series = polynomial(b, 1 / (far * far), coefficients);
  const Value steps = b.reduce(Op::kReduceSum, 1 / steps_from(b, x), {-1});
  return b.apply(Op::kLog, far) - (series + 0.5 / far + steps);
}

/// By Euler and Maclaurin's formula.
Value zeta_of_positive(Builder& b, Value s, Value q) {
  const Value far = q + kStirlingStart;
  const Value power = b.apply(Op::kPow, far, -s);
  Value sum = b.apply(Op::kPow, far, 1 - s) / (s - 1);
  Value derivative = power * s / far;
  for (int k = 1; k <= bernoulli_terms(q); ++k) {
    sum = sum + derivative * bernoulli_share(k);
    derivative = derivative * (s + (2 * k - 1)) / far * (s + 2 * k) / far;
  }
  const Value terms = b.apply(Op::kPow, steps_from(b, q), b.unsqueeze(-s, -1));
  sum = sum + power * 0.5;
  return sum + b.reduce(Op::kReduceSum, terms, {-1});
}

/// The sum of the terms with a negative base, and the first base after them.
Values zeta_up_to_zero(Builder& b, Value s, Value q) {
  const auto goes_on = [&](Value base) {
    return b.reduce(Op::kReduceMax, b.flatten(b.less(base, 0)), {0});
  };
  const Values start{b.full(q.dtype(), q.shape(), 0), q};
  return b.while_loop(goes_on(q), start, [&](const Values& now) {
    const Value counts = b.less(now[1], 0);
    const Value term = b.assume(b.apply(Op::kPow, now[1], -s), q.shape());
    const Value next = b.select(counts, now[1] + 1, now[1]);
    return Values{goes_on(next), b.select(counts, now[0] + term, now[0]), next};
  });
}

/// P, or if `upper` Q. Each has a continued fraction that converges fast where it is the smaller.
Value incomplete_gamma(Builder& b, Value a, Value x, bool upper) {
  const Value finds_upper = b.less(1, x) & b.less(a, x);
  const Value first = b.select(finds_upper, x - a + 1, a);
  const Value fraction = continued_fraction(b, first, [&](Value n) {
    const Value of_upper = (a - n) * n;
    return std::pair{b.select(finds_upper, of_upper, (1 - n - a) * x),
                     first + b.select(finds_upper, n * 2, x + n)};
  });
  const Value power = a * b.apply(Op::kLog, x) - x;
  const Value factor = b.apply(Op::kExp, power - log_gamma(b, a));
  const Value found = b.select(b.equal(x, 0) | b.equal(x, HUGE_VAL), 0, factor / fraction);
  const Value result = b.select(upper ? finds_upper : ~finds_upper, found, 1 - found);
  return b.select(b.less(0, a) & b.less_equal(0, x), result, NAN);
}

}  // namespace

/// gamma(x) * gamma(-x) = -pi / (x * sin(pi * x)).
Value log_gamma(Builder& b, Value x) {
  const Value size = b.apply(Op::kAbs, x);
  const Value positive = log_gamma_of_positive(b, size);
  const Value sine = b.apply(Op::kSin, b.apply(Op::kAbs, x - b.apply(Op::kRound, x)) * pi);
  const Value negative = -(b.apply(Op::kLog, sine / pi) + b.apply(Op::kLog, size) + positive);
  Value finite = b.select(b.less(x, 0), negative, positive);
  if (x.dtype() != DType::kF64) finite = refined_near_negative_zeros(b, x, finite);
  return b.select(is_pole(b, x) | b.equal(x, HUGE_VAL), HUGE_VAL, finite);
}

/// digamma(1 - x) = digamma(x) + pi * cot(pi * x).
Value digamma(Builder& b, Value x) {
  const Value is_negative = b.less(x, 0);
  const Value positive = digamma_of_positive(b, b.select(is_negative, 1 - x, x));
  const Value angle = (x - b.apply(Op::kRound, x)) * pi;
  const Value cosine = b.apply(Op::kCos, angle);
  const Value reflected = positive - cosine / b.apply(Op::kSin, angle) * pi;
  const Value finite = b.select(is_negative, reflected, positive);
  const Value at_pole = b.select(b.equal(x, 0), b.scalar(x.dtype(), -HUGE_VAL), NAN);
  return b.select(is_pole(b, x), at_pole, b.select(b.equal(x, HUGE_VAL), x, finite));
}

Value polygamma(Builder& b, Value n, Value x) {
  const Value factorial = b.apply(Op::kExp, log_gamma(b, n + 1));
  const Value factor = b.select(is_even(b, n), -factorial, factorial);
  const Value higher = factor * zeta(b, n + 1, x);
  const Value any = b.select(b.equal(n, 0), digamma(b, x), higher);
  return b.select(is_whole(b, n) & b.less_equal(0, n), any, NAN);
}

Value zeta(Builder& b, Value s, Value q) {
  const Value at_pole = is_pole(b, q);
  const Value is_undefined = b.less(s, 1) | (b.less(q, 0) & ~is_whole(b, s));
  const Values negative = zeta_up_to_zero(b, s, b.select(at_pole | is_undefined, 1, q));
  const Value sum = b.select(is_undefined, NAN, negative[0] + zeta_of_positive(b, s, negative[1]));
  const Value is_infinite = b.equal(s, 1) | (at_pole & b.less(1, s) & is_even(b, s));
  return b.select(is_infinite, HUGE_VAL, b.select(at_pole, NAN, sum));
}

Value lower_gamma(Builder& b, Value a, Value x) { return incomplete_gamma(b, a, x, false); }

Value upper_gamma(Builder& b, Value a, Value x) { return incomplete_gamma(b, a, x, true); }

/// Past about the mean, the continued fraction is that of the mirror image, I(q, p, 1 - x).
Value incomplete_beta(Builder& b, Value p, Value q, Value x) {
  const Value total = p + q;
  const Value mirrors = b.less(p + 1, x * (total + 2));
  const Value near = b.select(mirrors, q, p);
  const Value far = b.select(mirrors, p, q);
  const Value y = b.select(mirrors, 1 - x, x);
  const Value ones = b.full(x.dtype(), y.shape(), 1);
  const Value fraction = continued_fraction(b, ones, [&](Value n) {
    const Value m = b.apply(Op::kFloor, n * 0.5);
    const Value even = (far - m) * m;
    const Value rising = near + m;
    const Value odd = rising * -(total + m);
    const Value product = b.select(is_even(b, n), even, odd) * y;
    const Value place = near + n;
    return std::pair{product / (place * (place - 1)), ones};
  });
  const Dims& shape = total.shape();
  const Value logs =
      log_gamma(b, b.stack({total, b.broadcast_to(p, shape), b.broadcast_to(q, shape)}, 0));
  Value exponent = b.take(logs, 0, 0);
  for (const int64_t i : {1, 2}) exponent = exponent - b.take(logs, 0, i);
  exponent = exponent + p * b.apply(Op::kLog, x);
  exponent = exponent + q * b.apply(Op::kLog1p, -x);
  const Value found = b.select(b.equal(y, 0), 0, b.apply(Op::kExp, exponent) / near / fraction);
  const Value is_defined = b.less(0, b.min(p, q)) & b.less_equal(0, y);
  return b.select(is_defined, b.select(mirrors, 1 - found, found), NAN);
}

}  // namespace tensorferry::lowering

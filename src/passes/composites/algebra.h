#pragma once

#include <array>

#include "ir/builder.h"

// Views of float arithmetic that do not depend on how it was bracketed. Each looks a fixed number
// of nodes back. They take a constant whose elements are all equal for a number, so what is built
// from them must be broadcast to the shape that it replaces.
namespace tensorferry {

/// Whether `number` is `expected`, as nearly as the dtype can spell that.
bool is_nearly(double number, double expected, DType dtype);

inline Value without_reshape(Value x) { return x.is(Op::kReshape) ? x.input(0) : x; }

/// `scale` times the `factors`, over the `divisors`.
struct Product {
  double scale = 1;
  Values factors;
  Values divisors;
  /// Every value met on the way to the factors, themselves included.
  Values parts;

  /// `whole` is a value that is not to be taken apart.
  explicit Product(Value value, Value whole = {});

  /// Removes one such factor, and says whether there was one.
  bool take(Value factor);
  /// Whether it is `expected` times `x`.
  [[nodiscard]] bool is(double expected, Value x) const;
  [[nodiscard]] Value times(Value x) const;

 private:
  void add(Value value, Value whole, int levels);
};

struct Summand {
  double sign = 1;
  Value value;
};

/// The terms of a sum or a difference, and of those inside it.
std::vector<Summand> summands_of(Value sum);

/// Coefficients, that of x^0 first.
using Cubic = std::array<double, 4>;

/// Whether `value` is this polynomial in `x`.
bool is_polynomial(Value value, Value x, const Cubic& expected);

/// A tensor and a number that an op of two operands takes, in either order.
struct WithNumber {
  Value x;
  double number = 0;
};
std::optional<WithNumber> with_number(Value value, Op op);

}  // namespace tensorferry

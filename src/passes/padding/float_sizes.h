#pragma once

#include <optional>

#include "ir/builder.h"

namespace tensorferry {

/// An integer or a boolean as it is, or a float in fixed point.
struct Number {
  Dim units;
  /// Whether the float is known only well enough for its floor and ceiling.
  bool is_rough = false;
};

/// Computes sizes such as int(0.8 * H) and ceil(H / 7) in integers, bit for bit as float32 does.
/// Of float64 it knows only one product or quotient of simple numbers.
///
/// That holds for floats up to 2^24, and for inexact ones down to 2^-6. Whether they keep to this
/// is seen only once the sizes are, so the result comes with a check. It names its steps with new
/// symbols, so it cannot work inside a region.
class FloatSizes {
 public:
  explicit FloatSizes(Builder& builder) : b_(builder) {}

  static std::optional<Number> constant(double number, DType dtype);
  Number from_integer(Dim integer);
  /// Rounds towards zero.
  static Dim to_integer(const Number& x);
  /// kFloor, kCeil or kRound.
  std::optional<Number> to_whole(Op op, const Number& x);
  /// kAdd, kSub, kMul or kDiv.
  std::optional<Number> compute(Op op, const Number& x, const Number& y, DType dtype);

  /// `size`, in a form that makes the model fail if any float so far was out of range.
  Dim checked(Dim size);

 private:
  void check_at_most(Dim size, int64_t most);
  Dim magnitude(Dim x);
  Dim sign(Dim x);
  Dim product(Dim x, Dim y);
  Dim quotient(Dim x, Dim y);
  Dim with_sticky_bit(Dim truncated, Dim rest);
  Dim nearest_multiple(Dim x, Dim unit);
  Dim nearest_float32(Dim x);

  Builder& b_;
  /// Above 0 if a check fails.
  Dim faults_ = 0;
};

}  // namespace tensorferry

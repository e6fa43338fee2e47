#pragma once

#include "import/keras/functions/parameter.h"

// The dtypes that Keras 3's operations compute in, on its TensorFlow backend.
namespace tensorferry::keras {

/// How an operation finds one dtype for its operands.
struct Promotion {
  /// Whether Python's numbers yield to the tensors beside them, or count as int32 and float32.
  bool numbers_yield = false;
  /// Whether integers then become floats.
  bool to_float = false;
};
inline constexpr Promotion kCommon;
inline constexpr Promotion kCommonFloat{.to_float = true};
inline constexpr Promotion kYielding{.numbers_yield = true};
inline constexpr Promotion kYieldingFloat{.numbers_yield = true, .to_float = true};

Operands promote(Builder& b, const Parameters& given, Promotion promotion);
/// Refuses complex operands.
Values promote_reals(Builder& b, const Parameters& given, Promotion promotion);

/// Integers of 64 bits become float64, and narrower ones and booleans float32.
Value to_float(Builder& b, Value x);
/// Booleans become int32, in which Keras does arithmetic on them.
Value to_number(Builder& b, Value x);
/// Sums and products of integers have at least 32 bits.
Value to_accumulator(Builder& b, Value x);

}  // namespace tensorferry::keras

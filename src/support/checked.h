#pragma once

#include <cstdint>

#include "support/errors.h"

namespace tensorferry {

inline int64_t checked_add(int64_t a, int64_t b) {
  int64_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) refuse("a size overflows 64 bits");
  return sum;
}

inline int64_t checked_mul(int64_t a, int64_t b) {
  int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product)) refuse("a size overflows 64 bits");
  return product;
}

/// The quotient rounded towards minus infinity.
inline int64_t floor_quotient(int64_t a, int64_t b) {
  if (b == 0) refuse("an integer is divided by zero");
  if (b == -1) return checked_mul(a, -1);
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

}  // namespace tensorferry

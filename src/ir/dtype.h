#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace tensorferry {

enum class DType {
  kBool,
  kI8,
  kI16,
  kI32,
  kI64,
  kU8,
  kU16,
  kU32,
  kU64,
  kF16,
  kBF16,
  kF32,
  kF64,
  kString,
};

/// As NumPy spells it.
std::string_view name_of(DType dtype);
/// Bytes per element; 0 for strings.
size_t size_of(DType dtype);

inline bool is_float(DType t) { return DType::kF16 <= t && t <= DType::kF64; }
inline bool is_integer(DType t) { return DType::kI8 <= t && t <= DType::kU64; }
inline bool is_unsigned(DType t) { return DType::kU8 <= t && t <= DType::kU64; }
inline bool is_index(DType t) { return t == DType::kI32 || t == DType::kI64; }

/// Whether every value of `narrow` is a value of `wide`.
bool holds_all(DType wide, DType narrow);

}  // namespace tensorferry

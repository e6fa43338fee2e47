#include "import/keras/ops/promotion.h"

#include <algorithm>

#include "import/lowering/arithmetic.h"

namespace tensorferry::keras {
namespace {

DType wider_of(DType x, DType y) { return size_of(x) < size_of(y) ? y : x; }

DType common_dtype(DType x, DType y) {
  if (x == y || y == DType::kBool) return x;
  if (x == DType::kBool) return y;
  require(x != DType::kString && y != DType::kString, "it mixes strings and numbers");
  if (is_float(x) != is_float(y)) return is_float(x) ? x : y;
  if (is_float(x)) return size_of(x) == size_of(y) ? DType::kF32 : wider_of(x, y);
  if (is_unsigned(x) == is_unsigned(y)) return wider_of(x, y);
  if (is_unsigned(x)) std::swap(x, y);
  if (y == DType::kU64) return DType::kF32;
  // A result has 64 bits only if an operand has.
  return wider_of(x, y == DType::kU8 ? DType::kI16 : DType::kI32);
}

DType float_for(DType dtype) {
  if (is_float(dtype)) return dtype;
  return size_of(dtype) == 8 ? DType::kF64 : DType::kF32;
}

DType promoted_dtype(const Parameters& given, Promotion promotion) {
  const auto yields = [&](const Parameter& each) {
    return promotion.numbers_yield && each.is_number();
  };
  DType dtype = DType::kBool;
  for (const Parameter& each : given) {
    if (!yields(each)) dtype = common_dtype(dtype, each.operand().any_part().dtype());
  }
  for (const Parameter& each : given) {
    if (!yields(each) || is_float(dtype)) continue;
    if (each.constant().is_number_float()) return DType::kF32;
    if (dtype == DType::kBool) dtype = DType::kI32;
  }
  return promotion.to_float ? float_for(dtype) : dtype;
}

}  // namespace

Operands promote(Builder& b, const Parameters& given, Promotion promotion) {
  const DType dtype = promoted_dtype(given, promotion);
  Operands operands;
  for (const Parameter& each : given) {
    operands.push_back(promotion.numbers_yield && each.is_number() ? each.operand(dtype)
                                                                   : each.operand());
  }
  const ElementType type = any_is_complex(operands) ? ElementType::complex(dtype) : dtype;
  for (Operand& operand : operands) operand = lowering::cast(b, operand, type);
  return operands;
}

Values promote_reals(Builder& b, const Parameters& given, Promotion promotion) {
  return reals_of(promote(b, given, promotion));
}

Value to_float(Builder& b, Value x) { return b.cast(x, float_for(x.dtype())); }

Value to_number(Builder& b, Value x) {
  return x.dtype() == DType::kBool ? b.cast(x, DType::kI32) : x;
}

Value to_accumulator(Builder& b, Value x) {
  if (is_float(x.dtype()) || size_of(x.dtype()) >= 4) return x;
  return b.cast(x, is_unsigned(x.dtype()) ? DType::kU32 : DType::kI32);
}

}  // namespace tensorferry::keras

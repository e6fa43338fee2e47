#include "formats/tf/data_type.h"

#include <algorithm>

#include <fmt/core.h>

#include <array>

namespace tensorferry::tf {
namespace {

struct TypeFacts {
  std::string_view symbol;
  std::string_view name;
  size_t size;
};

// Indexed by the type's number.
constexpr auto kTypes = std::to_array<TypeFacts>({
    {"DT_INVALID", "invalid", 0},
    {"DT_FLOAT", "float32", 4},
    {"DT_DOUBLE", "float64", 8},
    {"DT_INT32", "int32", 4},
    {"DT_UINT8", "uint8", 1},
    {"DT_INT16", "int16", 2},
    {"DT_INT8", "int8", 1},
    {"DT_STRING", "string", 0},
    {"DT_COMPLEX64", "complex64", 8},
    {"DT_INT64", "int64", 8},
    {"DT_BOOL", "bool", 1},
    {"DT_QINT8", "qint8", 1},
    {"DT_QUINT8", "quint8", 1},
    {"DT_QINT32", "qint32", 4},
    {"DT_BFLOAT16", "bfloat16", 2},
    {"DT_QINT16", "qint16", 2},
    {"DT_QUINT16", "quint16", 2},
    {"DT_UINT16", "uint16", 2},
    {"DT_COMPLEX128", "complex128", 16},
    {"DT_HALF", "float16", 2},
    {"DT_RESOURCE", "resource", 0},
    {"DT_VARIANT", "variant", 0},
    {"DT_UINT32", "uint32", 4},
    {"DT_UINT64", "uint64", 8},
    {"DT_FLOAT8_E5M2", "float8_e5m2", 0},
    {"DT_FLOAT8_E4M3FN", "float8_e4m3fn", 0},
    {"DT_FLOAT8_E4M3FNUZ", "float8_e4m3fnuz", 0},
    {"DT_FLOAT8_E4M3B11FNUZ", "float8_e4m3b11fnuz", 0},
    {"DT_FLOAT8_E5M2FNUZ", "float8_e5m2fnuz", 0},
    {"DT_INT4", "int4", 0},
    {"DT_UINT4", "uint4", 0},
});

const TypeFacts* facts_of(DataType dtype) {
  const auto number = static_cast<size_t>(dtype);
  return number < kTypes.size() ? &kTypes[number] : nullptr;
}

constexpr std::array<std::pair<DataType, DType>, 16> kDTypes{{
    {DataType::kBool, DType::kBool},
    {DataType::kInt8, DType::kI8},
    {DataType::kInt16, DType::kI16},
    {DataType::kInt32, DType::kI32},
    {DataType::kInt64, DType::kI64},
    {DataType::kUint8, DType::kU8},
    {DataType::kUint16, DType::kU16},
    {DataType::kUint32, DType::kU32},
    {DataType::kUint64, DType::kU64},
    {DataType::kHalf, DType::kF16},
    {DataType::kBfloat16, DType::kBF16},
    {DataType::kFloat, DType::kF32},
    {DataType::kDouble, DType::kF64},
    {DataType::kString, DType::kString},
    {DataType::kComplex64, DType::kF32},
    {DataType::kComplex128, DType::kF64},
}};

}  // namespace

std::string name_of(DataType dtype) {
  const TypeFacts* facts = facts_of(dtype);
  return facts ? std::string(facts->name) : fmt::format("type {}", static_cast<int>(dtype));
}

size_t size_of(DataType dtype) {
  const TypeFacts* facts = facts_of(dtype);
  return facts ? facts->size : 0;
}

DataType data_type_numbered(int64_t number) {
  constexpr int64_t kReferenceOffset = 100;
  return static_cast<DataType>(number > kReferenceOffset ? number - kReferenceOffset : number);
}

std::optional<DataType> data_type_spelt(std::string_view symbol) {
  constexpr std::string_view kReferenceSuffix = "_REF";
  if (symbol.ends_with(kReferenceSuffix)) symbol.remove_suffix(kReferenceSuffix.size());
  for (size_t number = 0; number < kTypes.size(); ++number) {
    if (kTypes[number].symbol == symbol) return static_cast<DataType>(number);
  }
  return std::nullopt;
}

std::optional<DType> dtype_of_elements(DataType type) {
  const auto found = std::ranges::find(kDTypes, type, &std::pair<DataType, DType>::first);
  return found == kDTypes.end() ? std::nullopt : std::optional(found->second);
}

DataType data_type_for(DType dtype) {
  return std::ranges::find(kDTypes, dtype, &std::pair<DataType, DType>::second)->first;
}

ElementType element_type(DataType type) {
  const std::optional<DType> dtype = dtype_of_elements(type);
  if (!dtype) return ElementType(name_of(type));
  return is_complex(type) ? ElementType::complex(*dtype) : *dtype;
}

DataType data_type_for(const ElementType& type) {
  const auto found = std::ranges::find(kTypes, type.name, &TypeFacts::name);
  return found == kTypes.end() ? DataType::kInvalid : static_cast<DataType>(found - kTypes.begin());
}

}  // namespace tensorferry::tf

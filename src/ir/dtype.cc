#include "ir/dtype.h"

#include <array>

namespace tensorferry {
namespace {

struct DTypeInfo {
  std::string_view name;
  size_t size;
  int digits;  // Binary digits of magnitude that it holds exactly.
};

const DTypeInfo& info(DType dtype) {
  static constexpr std::array<DTypeInfo, 14> kInfo{{
      {"bool", 1, 1},
      {"int8", 1, 7},
      {"int16", 2, 15},
      {"int32", 4, 31},
      {"int64", 8, 63},
      {"uint8", 1, 8},
      {"uint16", 2, 16},
      {"uint32", 4, 32},
      {"uint64", 8, 64},
      {"float16", 2, 11},
      {"bfloat16", 2, 8},
      {"float32", 4, 24},
      {"float64", 8, 53},
      {"string", 0, 0},
  }};
  return kInfo.at(static_cast<size_t>(dtype));
}

}  // namespace

std::string_view name_of(DType dtype) { return info(dtype).name; }

size_t size_of(DType dtype) { return info(dtype).size; }

bool holds_all(DType wide, DType narrow) {
  if (wide == narrow) return true;
  if (wide == DType::kString || narrow == DType::kString) return false;
  if (is_float(narrow)) return is_float(wide) && size_of(wide) > size_of(narrow);
  if (is_unsigned(wide) && is_integer(narrow) && !is_unsigned(narrow)) return false;
  return info(wide).digits >= info(narrow).digits;
}

}  // namespace tensorferry

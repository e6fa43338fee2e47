#include "import/keras/dtype_policy.h"

#include "import/keras/config.h"

namespace tensorferry::keras {
namespace {

/// As in "float32", "mixed_float16" and "int8_from_mixed_float16".
DTypePolicy policy_named(std::string name) {
  constexpr std::string_view kFrom = "_from_";
  constexpr std::string_view kMixed = "mixed_";
  DTypePolicy policy;
  if (const size_t from = name.find(kFrom); from != std::string::npos) {
    policy.quantization = name.substr(0, from);
    name.erase(0, from + kFrom.size());
  }
  policy.is_mixed = name.starts_with(kMixed);
  if (policy.is_mixed) name.erase(0, kMixed.size());
  policy.compute = element_type_named(name);
  return policy;
}

}  // namespace

ElementType element_type_named(const std::string& name) {
  for (int number = 0; number <= static_cast<int>(DType::kString); ++number) {
    if (const auto dtype = static_cast<DType>(number); name_of(dtype) == name) return dtype;
  }
  if (name == "complex64") return ElementType::complex(DType::kF32);
  if (name == "complex128") return ElementType::complex(DType::kF64);
  return ElementType(name);
}

DTypePolicy policy_of(const Layer& layer) {
  const Json& given = Config(layer.config).setting("dtype");
  if (given.is_null()) return {};
  if (given.is_string()) return policy_named(given.get<std::string>());
  const Config policy(Config(given).setting("config"));
  if (!policy.has("mode")) return policy_named(policy.text("name"));
  return policy_named(policy.text("mode") + "_from_" + policy.text("source_name", "float32"));
}

}  // namespace tensorferry::keras

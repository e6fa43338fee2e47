#include "formats/mlir/attributes.h"

namespace tensorferry::mlir {

const StoredFunction* callee_of(const StoredModule& module, const StoredOp& op) {
  const auto* name = find_as<std::string>(op.attributes, "callee");
  const auto found = name != nullptr ? module.functions.find(*name) : module.functions.end();
  const bool fits = op.name == "func.call" && found != module.functions.end() &&
                    found->second.body.arguments.size() == op.operands.size();
  return fits ? &found->second : nullptr;
}

std::optional<Ints> integers_in(const Attribute& attribute) {
  constexpr int64_t kLongestList = 4096;
  if (const auto* elements = attribute.as<Elements>()) {
    const int64_t count = element_count(*elements->type->shape);
    if (is_float(elements->values.dtype()) || count > kLongestList) return std::nullopt;
    const Ints values = elements->values.ints();
    return values.size() == 1 ? Ints(count, values.front()) : values;
  }
  const auto* list = attribute.as<AttributeList>();
  if (list == nullptr || std::ssize(*list) > kLongestList) return std::nullopt;
  Ints values;
  for (const Attribute* each : *list) {
    if (each->as<int64_t>() == nullptr) return std::nullopt;
    values.push_back(*each->as<int64_t>());
  }
  return values;
}

bool is_empty(const Attribute& attribute) {
  if (const auto* text = attribute.as<std::string>()) return text->empty();
  if (const auto* list = attribute.as<AttributeList>()) return list->empty();
  if (const auto* entries = attribute.as<Attributes>()) return entries->empty();
  const auto* type = attribute.as<const StoredType*>();
  return type != nullptr && (*type)->kind == StoredType::Kind::kNone;
}

}  // namespace tensorferry::mlir

// The options of custom operators, which are FlexBuffers.

// No text is parsed, and this keeps the library to its headers.
#define FLATBUFFERS_LOCALE_INDEPENDENT 0
#include <flatbuffers/flexbuffers.h>

#include "formats/tf/damage.h"
#include "formats/tflite/stored_model.h"

namespace tensorferry::tflite {
namespace {

/// A verified copy of an operator's options. The library needs them aligned.
class FlexibleOptions {
 public:
  explicit FlexibleOptions(const StoredOperator& op)
      : bytes_(op.custom_options.begin(), op.custom_options.end()) {
    constexpr size_t kSmallest = 3;
    std::vector<uint8_t> visited;
    if (bytes_.size() < kSmallest || bytes_.size() >= FLATBUFFERS_MAX_BUFFER_SIZE ||
        !flexbuffers::VerifyBuffer(bytes_.data(), bytes_.size(), &visited)) {
      tf::damaged("the options of an operator '{}' cannot be read", op.name);
    }
  }

  [[nodiscard]] flexbuffers::Reference root() const { return flexbuffers::GetRoot(bytes_); }

 private:
  std::vector<uint8_t> bytes_;
};

std::vector<flexbuffers::Reference> items_of(const flexbuffers::Reference& value) {
  std::vector<flexbuffers::Reference> items;
  const auto take = [&](const auto& list) {
    for (size_t i = 0; i < list.size(); ++i) items.push_back(list[i]);
  };
  if (value.IsTypedVector()) {
    take(value.AsTypedVector());
  } else if (value.IsFixedTypedVector()) {
    take(value.AsFixedTypedVector());
  } else if (value.IsUntypedVector()) {
    take(value.AsVector());
  } else {
    items.push_back(value);
  }
  return items;
}

/// The file does not tell a whole number from a real or a type, so it is stored as each.
tf::AttrValue attribute_of(const flexbuffers::Reference& value) {
  tf::AttrValue attr;
  for (const flexbuffers::Reference& item : items_of(value)) {
    if (item.IsString()) attr.strings.push_back(item.AsString().str());
    if (item.IsNumeric()) attr.floats.push_back(item.AsFloat());
    if (item.IsIntOrUint() || item.IsBool()) attr.ints.push_back(item.AsInt64());
    if (item.IsIntOrUint()) attr.types.push_back(data_type_coded(item.AsInt64()));
  }
  return attr;
}

}  // namespace

std::map<std::string, tf::AttrValue, std::less<>> custom_attributes(const StoredOperator& op) {
  std::map<std::string, tf::AttrValue, std::less<>> attrs;
  if (op.custom_options.empty()) return attrs;
  const FlexibleOptions options(op);
  const flexbuffers::Map map = options.root().AsMap();
  const flexbuffers::TypedVector keys = map.Keys();
  for (size_t i = 0; i < std::min(keys.size(), map.size()); ++i) {
    attrs.emplace(keys[i].AsKey(), attribute_of(map.Values()[i]));
  }
  return attrs;
}

tf::NodeDef flex_node(const StoredOperator& op) {
  // The name of the TensorFlow op, and then its node.
  const std::vector<std::string> parts = attribute_of(FlexibleOptions(op).root()).strings;
  if (parts.size() != 2) tf::damaged("an operator '{}' holds no TensorFlow node", op.name);
  return tf::parse_node_def(Bytes(parts[1]));
}

}  // namespace tensorferry::tflite

#include <algorithm>
#include <set>

#include "export/onnx/onnx.h"
#include "formats/common/encodings.h"
#include "support/text.h"

namespace tensorferry::onnx {

void add_metadata(Model& model, const Metadata& metadata, std::vector<std::string>& notes) {
  std::set<std::string> taken;
  for (const auto& [key, value] : model.metadata) taken.insert(key);
  const auto add = [&](const std::string& name, std::string_view value) {
    const bool is_text = is_valid_utf8(value);
    std::string key = is_valid_utf8(name) ? name : to_base64(name);
    if (!is_text) key += ";base64";
    if (taken.insert(key).second) {
      model.metadata.emplace_back(key, is_text ? std::string(value) : to_base64(value));
    }
    return key;
  };
  for (const auto& [name, value] : metadata.properties) {
    // Our own say how the earlier file was written.
    if (!name.starts_with("tensorferry.")) add(name, value);
  }
  std::vector<std::string> keys;
  if (metadata.task) keys.push_back(add("tflite_metadata", metadata.task->json));
  for (const auto& [name, content] : metadata.files)
    keys.push_back(add("file:" + name, content.view()));
  if (!keys.empty()) {
    notes.push_back("the model's metadata is in metadata_props, as " + join_some(keys, 4));
  }
}

}  // namespace tensorferry::onnx

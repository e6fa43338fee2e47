#include <algorithm>
#include <bit>
#include <set>

#include "export/onnx/onnx.h"
#include "support/text.h"

namespace tensorferry::onnx {
namespace {

/// Protobuf's readers turn down any other string.
bool is_valid_utf8(std::string_view text) {
  constexpr uint32_t kLeastOfLength[] = {0, 0, 0x80, 0x800, 0x10000};
  while (!text.empty()) {
    const auto lead = static_cast<uint8_t>(text.front());
    const int length = std::countl_one(lead);
    if (length == 1 || length > 4 || length > std::ssize(text)) return false;
    uint32_t code = lead & (0x7fU >> length);
    for (int i = 1; i < length; ++i) {
      const auto next = static_cast<uint8_t>(text[i]);
      if (std::countl_one(next) != 1) return false;
      code = code << 6 | (next & 0x3fU);
    }
    const bool is_surrogate = 0xd800 <= code && code < 0xe000;
    if (code < kLeastOfLength[length] || code > 0x10ffff || is_surrogate) return false;
    text.remove_prefix(std::max(length, 1));
  }
  return true;
}

std::string to_base64(std::string_view bytes) {
  constexpr std::string_view kDigits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  for (size_t at = 0; at < bytes.size(); at += 3) {
    const std::string_view group = bytes.substr(at, 3);
    uint32_t bits = 0;
    for (size_t i = 0; i < group.size(); ++i)
      bits |= static_cast<uint8_t>(group[i]) << (16 - 8 * i);
    for (size_t i = 0; i < 4; ++i)
      text += i <= group.size() ? kDigits[bits >> (18 - 6 * i) & 63] : '=';
  }
  return text;
}

}  // namespace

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

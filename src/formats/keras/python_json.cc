#include "formats/keras/python_json.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "formats/common/damage.h"

namespace tensorferry::keras {
namespace {

/// A model within a model takes three levels.
constexpr int kDeepestJson = 128;
constexpr std::string_view kFloatClass = "__float__";
constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr std::pair<std::string_view, double> kFloatWords[] = {
    {"NaN", std::numeric_limits<double>::quiet_NaN()},
    {"Infinity", kInfinity},
    {"-Infinity", -kInfinity}};

/// The length of the string that `text` begins with, with its quotes.
size_t string_length(std::string_view text) {
  size_t at = 1;
  while (at < text.size() && text[at] != '"') at += text[at] == '\\' ? 2 : 1;
  return std::min(at + 1, text.size());
}

/// Wraps the words that JSON lacks as Keras wraps other values.
std::string to_standard_json(std::string_view text) {
  std::string standard;
  for (int depth = 0; !text.empty();) {
    const char next = text.front();
    if (next == '[' || next == '{') ++depth;
    if (next == ']' || next == '}') --depth;
    if (depth > kDeepestJson) damaged("its JSON nests more than {} deep", kDeepestJson);
    const auto* word = std::ranges::find_if(
        kFloatWords, [&](const auto& each) { return text.starts_with(each.first); });
    size_t length = next == '"' ? string_length(text) : 1;
    if (word == std::end(kFloatWords)) {
      standard += text.substr(0, length);
    } else {
      standard += fmt::format(R"({{"class_name":"{}","config":"{}"}})", kFloatClass, word->first);
      length = word->first.size();
    }
    text.remove_prefix(length);
  }
  return standard;
}

void unwrap_values(Json& value) {
  if (!value.is_structured()) return;
  for (Json& item : value) unwrap_values(item);
  const std::string kind = text_member(value, "class_name");
  if (kind == "__tuple__" || kind == "TensorShape") {
    Json& items = value.at(value.contains("items") ? "items" : "config");
    value = Json(std::move(items.is_object() ? items.at("value") : items));
  } else if (kind == kFloatClass) {
    const std::string spelling = text_member(value, "config");
    for (const auto& [word, number] : kFloatWords) {
      if (spelling == word) value = number;
    }
  }
}

}  // namespace

Json parse_python_json(std::string_view text) {
  return reading_json([&] {
    Json root = Json::parse(to_standard_json(text));
    unwrap_values(root);
    return root;
  });
}

std::string text_member(const Json& object, const char* key) {
  const Json& value = json_member(object, {key});
  return value.is_string() ? value.get<std::string>() : "";
}

}  // namespace tensorferry::keras

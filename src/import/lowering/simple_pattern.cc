#include "import/lowering/simple_pattern.h"

#include <algorithm>
#include <bit>
#include <set>

namespace tensorferry::lowering {
namespace {

/// Each member costs a pass over the text.
constexpr size_t kMostMembers = 128;

struct NamedClass {
  std::string_view name;
  /// Pairs of a first and a last character.
  std::string_view ranges;
};

// clang-format off
constexpr NamedClass kPerlClasses[] = {
    {R"(\d)", "09"}, {R"(\s)", "\t\n\f\r  "}, {R"(\w)", "09AZ__az"}};
constexpr NamedClass kPosixClasses[] = {
    {"[:alnum:]", "09AZaz"}, {"[:alpha:]", "AZaz"}, {"[:blank:]", "\t\t  "}, {"[:digit:]", "09"},
    {"[:lower:]", "az"}, {"[:upper:]", "AZ"}, {"[:punct:]", "!/:@[`{~"}, {"[:space:]", "\t\r  "},
    {"[:word:]", "09AZ__az"}};
// clang-format on

/// Each method gives false, or nothing, where the pattern is not simple.
class PatternParser {
 public:
  explicit PatternParser(std::string_view pattern) : rest_(pattern) {}

  std::optional<SimplePattern> parse() {
    SimplePattern pattern;
    pattern.is_group = take("(");
    if (take("[")) {
      pattern.is_negated = take("^");
      if (!take_class()) return std::nullopt;
    } else if (!take_named(kPerlClasses) && !take_word()) {
      return std::nullopt;
    }
    pattern.repeats = !is_long_word_ && take("+");
    if (pattern.is_group && !take(")")) return std::nullopt;
    if (!rest_.empty() || members_.size() > kMostMembers) return std::nullopt;
    pattern.members.assign(members_.begin(), members_.end());
    return pattern;
  }

 private:
  bool take(std::string_view start) {
    const bool is_there = rest_.starts_with(start);
    if (is_there) rest_.remove_prefix(start.size());
    return is_there;
  }

  std::string take_bytes(size_t count) {
    const std::string_view bytes = rest_.substr(0, count);
    rest_.remove_prefix(bytes.size());
    return std::string(bytes);
  }

  /// One that stands for itself, or is escaped.
  std::optional<std::string> take_character() {
    constexpr std::string_view kEscapes = "ntrfva";
    constexpr std::string_view kEscaped = "\n\t\r\f\v\a";
    constexpr std::string_view kPunctuation = R"( !"#$%&'()*+,-./:;<=>?@[\]^_`{|}~)";
    const bool is_escaped = take("\\");
    if (rest_.empty()) return std::nullopt;
    const char first = rest_.front();
    if (!is_escaped) return take_bytes(std::max(std::countl_one(static_cast<uint8_t>(first)), 1));
    rest_.remove_prefix(1);
    if (kPunctuation.find(first) != std::string_view::npos) return std::string(1, first);
    const size_t known = kEscapes.find(first);
    if (known == std::string_view::npos) return std::nullopt;
    return std::string(1, kEscaped[known]);
  }

  bool take_word() {
    constexpr std::string_view kOperators = "()[]{}*+?.|^$";
    std::string word;
    while (!rest_.empty() && kOperators.find(rest_.front()) == std::string_view::npos) {
      const auto character = take_character();
      if (!character) return false;
      is_long_word_ = !word.empty();
      word += *character;
    }
    members_.insert(word);
    return !word.empty();
  }

  void add_range(int first, int last) {
    for (int code = first; code <= last; ++code) members_.emplace(1, static_cast<char>(code));
  }

  bool take_named(const auto& classes) {
    for (const auto& [name, ranges] : classes) {
      if (!take(name)) continue;
      for (size_t i = 0; i < ranges.size(); i += 2) add_range(ranges[i], ranges[i + 1]);
      return true;
    }
    return false;
  }

  /// A bracket that comes first is a member.
  bool take_class() {
    while (members_.empty() || !take("]")) {
      if (take_named(kPerlClasses) || take_named(kPosixClasses)) continue;
      const auto first = rest_.starts_with("[:") ? std::nullopt : take_character();
      if (!first) return false;
      members_.insert(*first);
      if (rest_.starts_with("-]") || !take("-")) continue;
      const auto last = take_character();
      if (!last || first->size() > 1 || last->size() > 1 || *last < *first) return false;
      add_range(first->front(), last->front());
    }
    return true;
  }

  std::string_view rest_;
  std::set<std::string> members_;
  bool is_long_word_ = false;
};

}  // namespace

std::optional<SimplePattern> parse_simple_pattern(std::string_view pattern) {
  return PatternParser(pattern).parse();
}

}  // namespace tensorferry::lowering

#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tensorferry::lowering {

/// A regular expression that matches one word, or a class of characters.
struct SimplePattern {
  /// The word, or the distinct characters of the class in UTF-8. There is at least one.
  std::vector<std::string> members;
  /// It matches the characters that are not members.
  bool is_negated = false;
  /// It matches a run of them, as with `+`.
  bool repeats = false;
  /// Its first group is the whole match.
  bool is_group = false;
};

/// Nothing for any other pattern in RE2's syntax.
std::optional<SimplePattern> parse_simple_pattern(std::string_view pattern);

}  // namespace tensorferry::lowering

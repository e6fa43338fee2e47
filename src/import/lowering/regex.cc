#include "import/lowering/regex.h"

#include <algorithm>

#include "import/lowering/simple_pattern.h"
#include "import/lowering/text.h"
#include "support/errors.h"

namespace tensorferry::lowering {
namespace {

/// What takes the place of `match`. Nothing if the rewrite refers to a match that is not given.
std::optional<std::string> rewritten(std::string_view rewrite, const SimplePattern& pattern,
                                     const std::optional<std::string>& match) {
  std::string result;
  for (size_t i = 0; i < rewrite.size(); ++i) {
    if (rewrite[i] != '\\') {
      result += rewrite[i];
      continue;
    }
    const char escaped = ++i < rewrite.size() ? rewrite[i] : ' ';
    if (escaped == '\\') {
      result += escaped;
    } else if (match && (escaped == '0' || (escaped == '1' && pattern.is_group))) {
      result += *match;
    } else {
      return std::nullopt;
    }
  }
  return result;
}

/// Whether no replacement brings in a character that a later one would replace again.
bool can_replace_in_turn(const Words& members, const Words& replacements) {
  for (size_t i = 0; i < members.size(); ++i) {
    for (size_t later = i + 1; later < members.size(); ++later) {
      if (replacements[i].find(members[later]) != std::string::npos) return false;
    }
  }
  return true;
}

/// What is not among the members lies between them, in runs.
Value replace_others(Builder& b, Value x, const Words& members, const std::string& replacement) {
  const auto [texts, marks] = cut_at_characters(b, x, members);
  const Value is_empty = b.equal(texts, word_constant(b, ""));
  return rejoin(b, {b.select(is_empty, 0, word_constant(b, replacement)), marks}, members);
}

Value replace_members(Builder& b, Value x, const SimplePattern& pattern,
                      const Words& replacements) {
  const Words& members = pattern.members;
  const bool joins_runs = pattern.repeats && !replacements.front().empty();
  if (!joins_runs && can_replace_in_turn(members, replacements)) {
    for (size_t i = 0; i < members.size(); ++i) x = replace_word(b, x, members[i], replacements[i]);
    return x;
  }
  CutText cut = cut_at_characters(b, x, members);
  if (joins_runs) {
    const Value is_later = b.less(0, b.iota(cut.texts.dim(-1)));
    const Value goes_on = is_later & b.equal(cut.texts, word_constant(b, ""));
    cut.marks = b.select(goes_on, std::ssize(members), cut.marks);
  }
  return rejoin(b, cut, replacements);
}

/// A null Value if splits cannot do it.
Value replace_by_splitting(Builder& b, Value x, const SimplePattern& pattern,
                           std::string_view rewrite, bool only_first) {
  Words replacements;
  for (const std::string& member : pattern.members) {
    const bool is_whole_match = !pattern.repeats && !pattern.is_negated;
    const auto replacement =
        rewritten(rewrite, pattern, is_whole_match ? std::optional(member) : std::nullopt);
    if (!replacement) return {};
    replacements.push_back(*replacement);
  }
  if (only_first) {
    if (pattern.members.size() > 1 || pattern.repeats || pattern.is_negated) return {};
    return replace_word(b, x, pattern.members.front(), replacements.front(), true);
  }
  if (!pattern.is_negated) return replace_members(b, x, pattern, replacements);
  // No split counts the characters of a run.
  if (!pattern.repeats && !rewrite.empty()) return {};
  return replace_others(b, x, pattern.members, replacements.front());
}

}  // namespace

Value regex_replace(Builder& b, Value x, const std::string& pattern, const std::string& rewrite,
                    bool only_first) {
  if (const auto simple = parse_simple_pattern(pattern)) {
    if (const Value result = replace_by_splitting(b, x, *simple, rewrite, only_first))
      return result;
  }
  // The extension takes no empty pattern, and ends each string at a zero byte.
  require((pattern + rewrite).find('\0') == std::string::npos,
          "its pattern or its rewrite holds a zero byte");
  return b.make(Op::kRegexReplace, {x},
                RegexAttrs{pattern.empty() ? "(?:)" : pattern, rewrite, only_first});
}

}  // namespace tensorferry::lowering

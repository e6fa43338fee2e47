#pragma once

#include "ir/builder.h"

// The ops on strings, and what is known of strings before a run.
namespace tensorferry {

// clang-format off
struct StringSplitAttrs {
  TENSORFERRY_FIELDS(std::string delimiter; std::optional<int64_t> most_cuts; Dim width;)
};
struct RegexAttrs {
  TENSORFERRY_FIELDS(std::string pattern; std::optional<std::string> rewrite; bool only_first;)
};
struct CaseAttrs { TENSORFERRY_FIELDS(bool upper;) };
// clang-format on

using Words = std::vector<std::string>;

/// Whether the op looks inside strings, or makes new ones.
bool works_on_text(Op op);
/// Whether, of all runtimes, only onnxruntime-extensions has it.
bool needs_extension(Op op);

/// A constant scalar, and a constant vector.
Value word_constant(Builder& b, std::string word);
Value words_constant(Builder& b, Words words);

/// The place of each string among the distinct `words`, or else their number.
Value place_among(Builder& b, Value x, Words words);

/// The way by which a tensor comes from another through ops that only pick and arrange elements.
class Moves {
 public:
  explicit Moves(Value x);

  [[nodiscard]] Value source() const { return source_; }
  /// The same moves of another tensor of the source's shape.
  [[nodiscard]] Value replay(Builder& b, Value other) const;

 private:
  Value source_;
  std::vector<const Node*> steps_;  // The last comes first.
};

/// `x` with `change` applied now to the constant that its strings come from, or else a null Value.
Value map_vocabulary(Builder& b, Value x, const std::function<std::string(std::string)>& change);

}  // namespace tensorferry

#pragma once

#include "ir/families/text.h"

// Joining, cutting and editing strings, with nothing but concatenation and splitting at a word.
namespace tensorferry::lowering {

/// Rows of differing lengths, one after the other.
struct Ragged {
  Value values;
  Value lengths;
};

/// The most that a row can have, at least 0.
Dim longest_of(Builder& b, Value lengths);

/// Element by element, with broadcasting.
Value join_strings(Builder& b, const Values& parts, const std::string& separator = {});
/// Along the last axis, which goes.
Value join_last_axis(Builder& b, Value x, const std::string& separator = {});
/// For each of `starts`, so many strings of the vector `values` from there on.
Value join_runs(Builder& b, Value values, Value starts, Value lengths,
                const std::string& separator = {});

/// `word` is not empty.
Value replace_word(Builder& b, Value x, const std::string& word, const std::string& replacement,
                   bool only_first = false);

/// Strings that are cut at each of some characters. Along a new last axis lie the `texts` between
/// those, and the place among the characters of the one that follows each text. Where none
/// follows, that mark is the number of the characters.
struct CutText {
  Value texts;
  Value marks;
};
CutText cut_at_characters(Builder& b, Value x, const Words& characters);
/// The strings again, with `replacements[mark]` after each text. No mark becomes nothing.
Value rejoin(Builder& b, const CutText& cut, Words replacements);

/// Without ASCII white space at either end.
Value strip(Builder& b, Value x);

// Each of these takes a vector of strings, and gives a row for each.

/// As Python's str.split. No `delimiter` means runs of ASCII white space.
Ragged split_at_word(Builder& b, Value x, const std::string& delimiter,
                     std::optional<int64_t> most_cuts);
/// An empty string has no pieces.
Ragged split_at_any(Builder& b, Value x, const Words& characters, bool keeps_empty);

/// Decimal integers, filled up on the left to `width`. Zeros come after the sign.
Value format_integers(Builder& b, Value x, int64_t width = 0, char filler = ' ');

}  // namespace tensorferry::lowering

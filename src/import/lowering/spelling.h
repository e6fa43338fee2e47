#pragma once

#include "import/lowering/text.h"

// Strings as their bytes, on which any target can compute.
namespace tensorferry::lowering {

/// Of an int64, with its sign.
constexpr int64_t kMostDigits = 20;

/// Each string is a run of `bytes`. All tensors are int64.
struct Spelling {
  /// A vector.
  Value bytes;
  /// These two have the shape of the strings.
  Value starts;
  Value lengths;
  /// No string is longer.
  Dim longest;
};

/// Integers, constants and what is joined from those are spelled by arithmetic. Other strings are
/// taken apart by kSplitBytes.
Spelling spell(Builder& b, Value x);
/// The bytes of a vector of strings, by kSplitBytes.
Ragged split_into_bytes(Builder& b, Value x);
/// Each byte as a string.
Value byte_strings(Builder& b, Value bytes);

enum class TextUnit { kByte, kCharacter };

Value string_lengths(Builder& b, Value x, TextUnit unit);
/// A negative `first` counts from the end, and a negative `count` takes all the rest.
Value substrings(Builder& b, Value x, Value first, Value count, TextUnit unit);

}  // namespace tensorferry::lowering

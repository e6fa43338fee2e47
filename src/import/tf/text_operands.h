#pragma once

#include <array>

#include "import/tf/source_node.h"

// What the translators of ops on text read alike.
namespace tensorferry::tf {

/// For OpTraits::limits.
inline constexpr std::string_view kNeedsBytes =
    "`--allow-extensions`, unless the strings are made of integers and constants";

/// An operand that is one constant string.
inline const std::string& constant_word(const SourceNode& node, int64_t position) {
  const Tensor& word = node.constant(position);
  require(word.dtype() == DType::kString && word.size() == 1, "operand {} is not one string",
          position);
  return word.strings().front();
}

inline std::array<int64_t, 2> sip_key(const Ints& numbers) {
  require(numbers.size() == 2, "its key has {} numbers, not 2", numbers.size());
  return {numbers[0], numbers[1]};
}

}  // namespace tensorferry::tf

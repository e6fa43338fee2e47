#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "formats/keras/model.h"

namespace tensorferry::keras {

/// One parameter of a signature, which is spelt as in Python: "x, axis=None, *, mode=same".
///
/// - `axis|dim` may also be passed as `dim`.
/// - `*inputs` takes the other positional arguments, and `**sizes` the other named ones.
/// - `axis:int` has an annotation, which only the tables of TensorFlow's ops read.
/// - A default is None, True, False, a number, or a string without its quotes.
struct Formal {
  enum class Kind { kSingle, kOtherPositional, kOtherNamed };

  Kind kind = Kind::kSingle;
  /// Translators use the first.
  std::vector<std::string_view> names;
  std::string_view annotation;
  std::optional<Json> fallback;
  /// Whether it stands behind a lone star.
  bool is_keyword_only = false;
};

std::vector<Formal> parse_signature(std::string_view signature);

}  // namespace tensorferry::keras

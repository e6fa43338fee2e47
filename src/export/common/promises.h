#pragma once

#include "ir/graph.h"

namespace tensorferry {

/// What --shape or the model says of an open size, which no runtime checks by itself: that it is a
/// multiple, equals another, or has a bound. Other sizes were worked out from it, so a breach must
/// fail.
struct Promise {
  enum class Kind { kExactly, kAtMost, kAtLeast };

  size_t input = 0;
  int64_t axis = 0;
  Dim size;
  Kind kind = Kind::kExactly;
  /// Whether it is a bound that follows from the promises before it.
  bool is_implied = false;

  /// Such as "32*h" or "at most 8".
  [[nodiscard]] std::string demand() const;
};

std::vector<Promise> promises_of(const Values& inputs);
/// Only those that are not implied.
std::vector<Promise> promises_of(const Graph& graph);

}  // namespace tensorferry

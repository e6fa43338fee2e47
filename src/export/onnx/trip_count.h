#pragma once

#include <optional>

#include "ir/uses.h"

namespace tensorferry::onnx {

/// A loop that goes on just while its counters, which grow by 1, are below their limits. Told the
/// number of turns, a runtime can work out the shapes of its results, or unroll it.
struct TripCount {
  /// Integer scalars that are there ahead of the loop.
  struct Counter {
    Value start;
    Value limit;
  };
  std::vector<Counter> counters;
  /// The nodes of the body that compute nothing but the condition.
  std::vector<const Node*> replaced;
};

std::optional<TripCount> find_trip_count(const Node& loop, const UseCounts& uses);

}  // namespace tensorferry::onnx

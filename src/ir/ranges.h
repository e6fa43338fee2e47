#pragma once

#include "ir/value_map.h"

namespace tensorferry {

/// Holds every element of a value, other than NaN. Its ends may be infinite.
struct Interval {
  double lowest;
  double highest;
};

/// What is plain about the size of each number in a graph, from one walk over it.
class Ranges {
 public:
  /// The `narrow_inputs` are taken to fit int32.
  Ranges(const Graph& graph, const Values& narrow_inputs);

  [[nodiscard]] bool fits_int32(Value x) const;

 private:
  [[nodiscard]] Interval of(Value x) const;
  void visit(const Region& region);
  void visit_loop(const Node& loop);
  [[nodiscard]] Interval of_counter(const Node& loop, size_t index) const;
  [[nodiscard]] Interval of_result(Value result) const;
  [[nodiscard]] Interval of_arithmetic(const Node& node) const;

  ValueMap<Interval> known_;
};

}  // namespace tensorferry

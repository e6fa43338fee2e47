#pragma once

#include "ir/families/recurrent.h"

namespace tensorferry {

/// Which steps each row of a layer takes. A layer can only stop early, so where a mask may have
/// gaps, the steps that count are moved to the front in the order in which they are taken, and
/// their outputs moved back. The layer then runs forward.
class Schedule {
 public:
  /// The first `lengths` steps of each row, or with no lengths all of them.
  Schedule(Builder& builder, Dim steps, Value lengths);
  /// The steps at which a boolean [steps, rows] is true.
  Schedule(Builder& builder, Value mask, Direction direction);

  /// As Recurrent takes them.
  [[nodiscard]] Value lengths() const { return lengths_; }

  /// A [steps, rows, width] sequence as the layer takes it.
  [[nodiscard]] Value packed(Value x) const;
  /// The layer's outputs at the steps that they belong to.
  [[nodiscard]] Value unpacked(Value outputs) const;
  /// The same, but a skipped step repeats the output before it, or else `initial`.
  [[nodiscard]] Value held(Value outputs, Value initial) const;
  /// `taken` for the rows that take any step, and `otherwise` for the rest.
  [[nodiscard]] Value if_any_step(Value taken, Value otherwise) const;

 private:
  /// For each step and row, how many steps the row has taken once it is done.
  [[nodiscard]] Value count() const;
  /// Where among the outputs the latest one is, at each step.
  [[nodiscard]] Value latest() const;

  Builder& b_;
  Dim steps_;
  Value lengths_;
  Value mask_;
  bool is_backward_ = false;
};

}  // namespace tensorferry

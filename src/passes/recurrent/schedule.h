#pragma once

#include "ir/families/recurrent.h"

namespace tensorferry {

/// Which steps each row of a layer takes. A layer can only stop early, so where a mask may have
/// gaps, the steps that count are moved to the front, and their outputs moved back.
class Schedule {
 public:
  /// The first `lengths` steps of each row, or with no lengths all of them.
  Schedule(Builder& builder, Dim steps, Value lengths);
  /// The steps at which a boolean [steps, rows] is true.
  Schedule(Builder& builder, Value mask, Direction direction);

  /// As Recurrent takes them.
  [[nodiscard]] Value lengths() const { return lengths_; }
  [[nodiscard]] bool may_have_gaps() const { return static_cast<bool>(mask_); }

  /// A [steps, rows, width] sequence as the layer takes it.
  [[nodiscard]] Value packed(Value x) const;
  /// The layer's outputs at the steps that they belong to.
  [[nodiscard]] Value unpacked(Value outputs) const;
  /// The same, but a skipped step repeats the output before it, or else `initial`.
  [[nodiscard]] Value held(Value outputs, Value initial) const;
  /// `taken` for the rows that take any step, and `otherwise` for the rest.
  [[nodiscard]] Value if_any_step(Value taken, Value otherwise) const;

 private:
  /// For each step and row, how many steps count before it, or up to and with it.
  [[nodiscard]] Value count(bool exclusive) const;
  [[nodiscard]] Value at_steps(Value x, Value steps) const;
  /// Where among the outputs the latest one is, at each step.
  [[nodiscard]] Value latest() const;

  Builder& b_;
  Dim steps_;
  Value lengths_;
  Value mask_;
  bool is_backward_ = false;
};

}  // namespace tensorferry

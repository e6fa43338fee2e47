#pragma once

#include <map>

#include "ir/families/schedule.h"
#include "passes/recurrent/cell.h"

namespace tensorferry {

/// Computes values of a loop's body for all turns at once, ahead of the loop: cells as whole
/// layers, and what surrounds them with one more axis. It refuses whatever else needs the loop.
class Sequences {
 public:
  Sequences(CountedLoop& loop, std::vector<Cell> cells);

  /// `x` in each turn, along a new first axis.
  Value in_each_turn(Value x);
  /// `x` in the last turn, or `otherwise` if there is none.
  Value in_last_turn(Value x, Value otherwise);

 private:
  /// In the order of the loop's input, which is not that of the turns if it reads backwards.
  struct Sequence {
    Value steps;
    /// A layer does not compute what its cell would make of a step that is skipped.
    Rows known;
  };
  struct Run {
    Schedule schedule;
    Value outputs;
    Values finals;
  };

  /// `x` without padding that turns out to add nothing.
  [[nodiscard]] Value plain(Value x) const;
  const Sequence& sequence_of(Value x);
  Sequence lift(Value x);
  Sequence lift_operation(Value x);
  Value lift_choice(const Choice& choice);
  Value lift_lookup(Value table, Value index, int64_t axis);
  /// The steps of `x`, which must be known in `rows`.
  Value steps_of(Value x, const Rows& rows = {});
  /// The same, shaped to broadcast as `x` does against values of `rank`; or `x`, if it is fixed.
  Value operand(Value x, int64_t rank, const Rows& rows);
  [[nodiscard]] Dims shape_of_steps(Value x) const;
  /// bool[steps, rows]: where `rows` holds.
  Value flags_of(const Rows& rows);
  /// Between the order of the turns and that of the steps.
  Value reordered(Value x);

  const Run& run(const Cell& cell);
  Schedule schedule_for(const Rows& rows, Dim count);
  [[nodiscard]] const Cell* cell_that_makes(Value x) const;
  /// in_last_turn for the next value of a variable that a cell feeds; null for any other.
  Value final_state(Value x, Value otherwise);

  CountedLoop& loop_;
  Builder& b_;
  std::vector<Cell> cells_;
  Direction direction_ = Direction::kForward;
  std::unordered_map<Value, Sequence, ValueHash> sequences_;
  std::map<const Cell*, Run> runs_;
};

}  // namespace tensorferry

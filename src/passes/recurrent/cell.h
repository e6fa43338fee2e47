#pragma once

#include "ir/families/recurrent.h"
#include "passes/recurrent/counted_loop.h"

namespace tensorferry {

/// The rows for which a value of a loop's body, with one boolean for each, equals `wanted`.
/// Without that value, all rows.
struct Rows {
  Value flags;
  bool wanted = true;
  bool operator==(const Rows&) const = default;
};

/// `fresh` in some rows, and `other` in the rest.
struct Choice {
  Rows rows;
  Value fresh;
  Value other;
};

/// Both ways to read `x` as a choice of whole rows, or none.
std::vector<Choice> choices_in(Value x);

/// A variable's next value as a choice with the variable itself as `other`, perhaps in no rows.
Choice update_of(const CountedLoop& loop, Value variable);

/// An LSTM or GRU cell in a loop's body.
struct Cell {
  /// Lacks what depends on the sequence: x, the lengths, the direction and the initial state.
  Recurrent layer;
  /// The values of the body that, side by side, are one step of x.
  Values inputs;
  /// The loop's variables that hold the state, and what the cell makes of each.
  Values variables;
  Values fresh;
  /// Where the state advances.
  Rows rows;
};

/// Finds cells by what they compute, however their sums and products are arranged.
std::vector<Cell> find_cells(CountedLoop& loop);

}  // namespace tensorferry

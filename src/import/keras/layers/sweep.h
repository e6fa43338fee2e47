#pragma once

#include "import/keras/layers/cell.h"

namespace tensorferry::keras {

/// How a cell runs over the steps of its sequence.
struct Sweep {
  /// bool[steps, batch], or a null Value. A step that it leaves out keeps the states.
  Value mask;
  bool backward = false;
  /// Whether such a step outputs zeros. Otherwise it repeats the output before it, if there is one.
  bool zeroes_masked = false;
  /// Whether the layer asks for a copy of the cell for each step, in place of a loop.
  bool unrolls = false;
};

struct Swept {
  /// Of each step, in the order of the sequence.
  Value outputs;
  /// Of the step that ran last.
  Value last_output;
  Values states;
};

/// A null Value among the `initial` states stands for zeros.
Swept run_cell(Import& import, const Cell& cell, Value sequence, const Values& initial,
               const Sweep& sweep);

}  // namespace tensorferry::keras

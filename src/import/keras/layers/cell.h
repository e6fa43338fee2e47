#pragma once

#include "import/keras/layer_call.h"
#include "ir/families/recurrent.h"

namespace tensorferry::keras {

/// A recurrent cell with its weights, for one sequence of [steps, batch, ...].
struct Cell {
  /// Of its states. The first is also its output.
  Types states;
  /// What the input adds to the sums of each step.
  Value fed;
  /// From a row of that and the states to the next states.
  std::function<Values(Value fed, const Values& states)> step;
  /// The same cell as one op, if the IR has one for it: its weights and activations.
  std::optional<Recurrent> composite;
};

/// Whether this is the class of a cell, or of a layer that is one cell's.
bool is_single_cell(const Layer& layer);
/// Takes the weights of such a cell or layer, which must outlive the result.
Cell read_cell(Builder& b, const LayerCall& layer, Value sequence);

}  // namespace tensorferry::keras

#pragma once

#include "import/common/import.h"

// Recurrent layers as plain arithmetic and loops, in which the optimizer finds LSTMs and GRUs.
namespace tensorferry::lowering {

/// The weights have a row for each feature of the input and then of the old output.
struct LstmCell {
  Value weights;
  Value bias;
  /// None, or for the input, forget and output gates.
  Values peepholes;
  /// The columns are for input, forget, candidate, output; or else input, candidate, forget,
  /// output.
  bool forget_comes_second = true;
  std::optional<double> forget_bias;
  /// 0 for none.
  double cell_clip = 0;
};
/// The input gate, cell, forget gate, output gate, candidate, squashed cell and output.
Values lstm_step(Builder& b, const LstmCell& lstm, Value x, Value old_cell, Value old_output);

/// It resets the state before it weighs it.
struct GruCell {
  Value gate_weights;
  Value gate_bias;
  Value candidate_weights;
  Value candidate_bias;
};
/// The reset gate, update gate, candidate and output.
Values gru_step(Builder& b, const GruCell& cell, Value x, Value h);

/// Runs `step` on each row of the `sequences`, whose first axis is time, and obeys --unroll. The
/// state starts with the output, which has this shape. Gives all outputs and then the last state.
Values run_over_time(Import& import, const Values& sequences, const Dims& output_shape,
                     bool backward, const Values& first_state,
                     const std::function<Values(const Values& rows, const Values& state)>& step);

}  // namespace tensorferry::lowering

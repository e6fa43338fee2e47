#pragma once

#include "ir/builder.h"

namespace tensorferry {

/// The operands and settings of a kLstm or kGru node, for T steps of N rows, D directions (forward
/// first) and H units. The G gates are input, output, forget and candidate in an LSTM, and update,
/// reset and candidate in a GRU.
///
/// The scalar 0 may stand for an initial state or for the peepholes. The results are the output of
/// each step, [T, D, N, H], and then each final state.
struct Recurrent {
  Op op = Op::kLstm;
  Value x;              // [T, N, I]
  Value input_weights;  // [D, G*H, I]
  Value state_weights;  // [D, G*H, H]
  Value bias;           // [D, 2*G*H]: for the input, then for the state.
  Values initial;       // [D, N, H] each: the output, and an LSTM's cell.
  Value peepholes;      // [D, 3*H]; an LSTM's only.
  /// Optional int32[N], from 0 to T, of a forward layer only. Steps past a row's length keep its
  /// state, and their outputs may be anything.
  Value lengths;
  Direction direction = Direction::kForward;
  /// For the gates, for the candidate, and for an LSTM's cell on its way out.
  std::vector<Activation> activations;
  bool resets_product = false;

  static Recurrent of(const Node& node);
  [[nodiscard]] Values inputs() const;
  [[nodiscard]] Attrs attrs() const;
  Values build(Builder& b) const { return b.make_all(op, inputs(), attrs()); }
};

/// For each of the integer `steps`, [..., N], that step of its row of `x`, [T, N, width].
Value at_steps(Builder& b, Value x, Value steps);

/// `rows` with `row` in the place of the one at the scalar `index`.
Value with_row(Builder& b, Value rows, Value index, Value row);

}  // namespace tensorferry

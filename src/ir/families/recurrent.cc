#include "ir/families/recurrent.h"

#include "ir/axes.h"

namespace tensorferry {

Recurrent Recurrent::of(const Node& node) {
  const bool is_lstm = node.op == Op::kLstm;
  const auto& [direction, activations, resets_product] = node.as<RecurrentAttrs>();
  return {.op = node.op,
          .x = node.input(0),
          .input_weights = node.input(1),
          .state_weights = node.input(2),
          .bias = node.input(3),
          .initial = part(node.inputs, 4, is_lstm ? 6 : 5),
          .peepholes = is_lstm ? node.input(6) : Value(),
          .lengths = is_integer(node.inputs.back().dtype()) ? node.inputs.back() : Value(),
          .direction = direction,
          .activations = activations,
          .resets_product = resets_product};
}

Values Recurrent::inputs() const {
  Values all = chain({x, input_weights, state_weights, bias}, initial, {peepholes, lengths});
  std::erase(all, Value());
  return all;
}

Attrs Recurrent::attrs() const {
  return RecurrentAttrs{
      .direction = direction, .activations = activations, .resets_product = resets_product};
}

Value at_steps(Builder& b, Value x, Value steps) {
  const Dim rows = x.dim(1);
  const Value places = b.cast(steps, DType::kI64) * rows + b.iota(rows);
  return b.gather(b.reshape_axes(x, 0, 2, {x.dim(0) * rows}), places, 0);
}

Value with_row(Builder& b, Value rows, Value index, Value row) {
  return b.scatter_nd(rows, b.flatten(index), row);
}

}  // namespace tensorferry

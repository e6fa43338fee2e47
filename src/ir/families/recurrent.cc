#include "ir/families/recurrent.h"

#include "ir/axes.h"

namespace tensorferry {

Recurrent Recurrent::of(const Node& node) {
  const bool is_lstm = node.op == Op::kLstm;
  Recurrent layer{.op = node.op,
                  .x = node.input(0),
                  .input_weights = node.input(1),
                  .state_weights = node.input(2),
                  .bias = node.input(3),
                  .initial = part(node.inputs, 4, is_lstm ? 6 : 5),
                  .peepholes = is_lstm ? node.input(6) : Value(),
                  .lengths = is_integer(node.inputs.back().dtype()) ? node.inputs.back() : Value(),
                  .direction = static_cast<Direction>(node.attrs.integer("direction")),
                  .resets_product = node.attrs.flag("resets_product")};
  for (const int64_t code : node.attrs.ints("activations")) {
    layer.activations.push_back(static_cast<Activation>(code));
  }
  return layer;
}

Values Recurrent::inputs() const {
  Values all = chain({x, input_weights, state_weights, bias}, initial, {peepholes, lengths});
  std::erase(all, Value());
  return all;
}

Attrs Recurrent::attrs() const {
  Ints codes;
  for (const Activation activation : activations) codes.push_back(static_cast<int64_t>(activation));
  return {{"direction", static_cast<int64_t>(direction)},
          {"activations", codes},
          {"resets_product", resets_product}};
}

Value with_row(Builder& b, Value rows, Value index, Value row) {
  return b.scatter_nd(rows, b.flatten(index), row);
}

}  // namespace tensorferry

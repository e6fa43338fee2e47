#include "ir/families/recurrent.h"

#include "export/onnx/rules.h"
#include "ir/axes.h"
#include "ir/families/guarded.h"

namespace tensorferry::onnx {
namespace {

Attributes activation_attributes(const Recurrent& layer) {
  static const Names kNames{"Sigmoid", "Tanh", "Relu", "Softsign", "HardSigmoid"};
  Names names;
  for (const Activation activation : layer.activations) {
    names.push_back(kNames.at(static_cast<size_t>(activation)));
  }
  if (std::ranges::equal(names, part(Names{"Sigmoid", "Tanh", "Tanh"}, 0, std::ssize(names)))) {
    return {};
  }
  if (layer.direction == Direction::kBoth) names = chain(names, names);
  Attributes attributes{{"activations", names}};
  if (const size_t clamps = std::ranges::count(names, "HardSigmoid"); clamps > 0) {
    attributes.push_back({"activation_alpha", std::vector<float>(clamps, 1)});
    attributes.push_back({"activation_beta", std::vector<float>(clamps, 0)});
  }
  return attributes;
}

Names emit_recurrent(Emitter& e, const Node& node) {
  static const Names kDirections{"forward", "reverse", "bidirectional"};
  const Recurrent layer = Recurrent::of(node);
  Names inputs = e.names({layer.x, layer.input_weights, layer.state_weights});
  for (const Value optional :
       chain({layer.bias, layer.lengths}, layer.initial, {layer.peepholes})) {
    inputs.push_back(optional && optional.rank() > 0 ? e.name(optional) : "");
  }
  while (inputs.back().empty()) inputs.pop_back();
  Attributes attributes = activation_attributes(layer);
  attributes.push_back({"hidden_size", layer.state_weights.dim(2).value()});
  attributes.push_back({"direction", kDirections.at(static_cast<size_t>(layer.direction))});
  if (layer.resets_product) attributes.push_back({"linear_before_reset", 1});
  return e.node_with_outputs(node.types.size(), find_rule(node.op)->kernel, inputs, attributes);
}

/// ONNX Runtime aborts the process on a batch of no rows, and on a GRU of no steps unless it is
/// given lengths. For a row of no steps it returns zeros, not the initial state.
Values adapt_recurrent(Builder& b, const Node& node) {
  if (is_guarded(node)) return {};
  const Recurrent original = Recurrent::of(node);
  const Dim steps = original.x.dim(0);
  const Dim rows = original.x.dim(1);
  const Dim spare = max(rows, 1) - rows;
  Recurrent layer = original;
  layer.x = b.pad_axis(layer.x, 1, 0, spare);
  for (Value& initial : layer.initial) {
    if (initial.rank() > 0) initial = b.pad_axis(initial, 1, 0, spare);
  }
  if (layer.lengths) {
    layer.lengths = b.pad_axis(layer.lengths, 0, 0, spare);
  } else if (node.op == Op::kGru && !always_le(1, steps)) {
    layer.lengths = b.full(DType::kI32, {rows + spare}, steps);
  }
  Values results = make_guarded(b, node.op, layer.inputs(), node.attrs);
  for (Value& result : results) result = b.slice_axis(result, -2, 0, rows);
  const Value length =
      original.lengths ? b.unsqueeze(original.lengths, 1) : b.scalar(DType::kI64, steps);
  for (size_t i = 0; i < original.initial.size(); ++i) {
    if (original.initial[i].rank() == 0) continue;
    results[i + 1] = b.select(b.less(0, length), results[i + 1], original.initial[i]);
  }
  return results;
}

}  // namespace

void add_recurrent_rules(Rules& rules) {
  // The float64 kernels are registered, but only fail.
  rules[Op::kLstm] = {"LSTM", emit_recurrent, is_single_precision, adapt_recurrent};
  rules[Op::kGru] = {"GRU", emit_recurrent, is_single_precision, adapt_recurrent};
}

}  // namespace tensorferry::onnx

// Of sequence_lens, the standard says only that it gives the lengths. Runtimes differ on what lies
// past them, and onnx.reference ignores them. So they are passed to save time, but no result
// depends on what a runtime makes of them.
#include "ir/families/recurrent.h"

#include "export/onnx/rules.h"
#include "ir/axes.h"
#include "ir/families/guarded.h"
#include "ir/numbers.h"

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

/// Gives an LSTM one more feature, which shuts its input gate and opens its forget gate in the
/// steps past a row's length. The cell then stays as it is even where those steps are taken.
void hold_cell(Emitter& e, const Recurrent& layer, Name& x, Name& input_weights) {
  constexpr int64_t kSaturating = 10'000;  // It fits float16, in which some runtimes compute.
  const int64_t units = layer.state_weights.dim(2).value();
  Ints column;
  for (const int64_t sign : {-1, 0, 1, 0}) column.insert(column.end(), units, sign * kSaturating);
  const Name steps = e.node("Range", {e.scalar(0), e.scalar(layer.x.dim(0)), e.scalar(1)});
  const Name lengths = e.node("Unsqueeze", {e.name(layer.lengths), e.vector({1})});
  const Name is_past = e.node("LessOrEqual", {e.cast(lengths, DType::kI64),
                                              e.node("Unsqueeze", {steps, e.vector({1, 2})})});
  const Name zero = e.constant(Tensor::of_ints(DType::kF32, {}, {0}));
  x = e.node("Concat", {e.node("Where", {is_past, zero, x}), e.cast(is_past, DType::kF32)},
             {{"axis", 2}});
  input_weights =
      e.node("Concat",
             {input_weights, e.constant(Tensor::of_ints(DType::kF32, {1, 4 * units, 1}, column))},
             {{"axis", 2}});
}

Names emit_recurrent(Emitter& e, const Node& node) {
  static const Names kDirections{"forward", "reverse", "bidirectional"};
  const Recurrent layer = Recurrent::of(node);
  Names inputs = e.names({layer.x, layer.input_weights, layer.state_weights});
  if (node.op == Op::kLstm && layer.lengths && e.uses().get({&node, 2}) > 0) {
    hold_cell(e, layer, inputs[0], inputs[1]);
  }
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

/// The layer with at least one row, each of at least one step. ONNX Runtime aborts the process on
/// less, or returns zeros in place of the initial state.
Recurrent with_something_to_do(Builder& b, Recurrent layer) {
  const auto shortfall = [](Dim size) { return max(size, 1) - size; };
  const Dim spare_rows = shortfall(layer.x.dim(1));
  layer.x = b.pad(layer.x, {0, 0, 0}, {shortfall(layer.x.dim(0)), spare_rows, 0});
  for (Value& initial : layer.initial) {
    if (initial.rank() > 0) initial = b.pad_axis(initial, 1, 0, spare_rows);
  }
  if (layer.lengths) layer.lengths = b.max(b.pad_axis(layer.lengths, 0, 0, spare_rows), 1);
  return layer;
}

Values adapt_recurrent(Builder& b, const Node& node) {
  if (node.has(NodeFlag::kGuarded)) return {};
  const Recurrent layer = Recurrent::of(node);
  const Recurrent padded = with_something_to_do(b, layer);
  Values results = make_guarded(b, node.op, padded.inputs(), node.attrs);
  if (layer.lengths) {
    results[1] = at_steps(b, b.squeeze(results[0], {1}), b.unsqueeze(padded.lengths - 1, 0));
  }
  const Value length =
      layer.lengths ? b.unsqueeze(layer.lengths, 1) : b.scalar(DType::kI64, layer.x.dim(0));
  for (size_t i = 0; i < results.size(); ++i) {
    const Dims& shape = node.types[i].shape;
    results[i] = b.slice(results[i], Dims(shape.size(), 0), shape);
    if (i > 0) results[i] = b.select(b.less(0, length), results[i], layer.initial[i - 1]);
  }
  return results;
}

/// 0 for each place along the last axis of `x`, or NaN if there is one there. The axis stays.
Value nan_among(Builder& b, Value x) {
  return b.reduce(Op::kReduceSum, b.clamp(x, 0, 0), {-1}, true);
}

/// ONNX Runtime clips the sums of the gates in a way that makes a number of NaN. One NaN among them
/// spreads to the whole state for good, so it is looked for beside the layer, and passed on in
/// time.
Values keep_nan_in_layer(Builder& b, const Node& node) {
  if (node.has(NodeFlag::kNanRestored)) return {};
  const Recurrent layer = Recurrent::of(node);
  // A few of the sums are enough to meet infinities that cancel, as well as any NaN.
  const Dim sums = min(layer.input_weights.dim(1), 16);
  const Value weights = b.slice_axis(b.take(layer.input_weights, 0, 0), 0, 0, sums);
  Value at_step = nan_among(b, b.matmul(layer.x, b.transpose(weights, {1, 0})));
  if (layer.lengths) {
    const Value steps = b.reshape(b.iota(layer.x.dim(0), DType::kI32), {layer.x.dim(0), 1, 1});
    at_step = b.select(b.less(steps, b.unsqueeze(layer.lengths, 1)), at_step, 0);
  }
  Values sweeps;
  if (layer.direction != Direction::kBackward) sweeps.push_back(b.cumsum(at_step, 0));
  if (layer.direction != Direction::kForward) sweeps.push_back(b.cumsum(at_step, 0, false, true));
  Value so_far = b.stack(sweeps, 1);
  Value in_all = b.reduce(Op::kReduceSum, at_step, {0}, true);
  for (const Value initial : layer.initial) {
    if (is_all_zeros(initial)) continue;
    so_far = so_far + nan_among(b, initial);
    in_all = in_all + nan_among(b, initial);
  }
  Values results = b.make_all(node.op, node.inputs, node.attrs.with(NodeFlag::kNanRestored));
  for (size_t i = 0; i < results.size(); ++i) results[i] = results[i] - (i == 0 ? so_far : in_all);
  return results;
}

}  // namespace

void add_recurrent_rules(Rules& rules) {
  // The float64 kernels are registered, but only fail.
  rules[Op::kLstm] = {"LSTM", emit_recurrent, is_single_precision, adapt_recurrent};
  rules[Op::kGru] = {"GRU", emit_recurrent, is_single_precision, adapt_recurrent};
  rules[Op::kLstm].keep_nan = rules[Op::kGru].keep_nan = keep_nan_in_layer;
}

}  // namespace tensorferry::onnx

// RNN, GRU and LSTM.
#include "import/lowering/recurrent.h"

#include <algorithm>

#include "import/lowering/arithmetic.h"
#include "import/lowering/slicing.h"
#include "import/onnx/cells.h"
#include "import/onnx/registry.h"
#include "ir/axes.h"

namespace tensorferry::onnx {
namespace {

/// Null where every row has all the steps.
Value lengths_of(Builder& b, const SourceNode& node, Value x) {
  if (!node.has_input(4)) return {};
  const Value lengths = b.assume(b.cast(node.input(4), DType::kI32), {x.dim(1)});
  const Value repeated = lengths.is(Op::kBroadcast) ? lengths.input(0) : lengths;
  const auto known = known_dims(repeated);
  return known && std::ranges::count(*known, x.dim(0)) == std::ssize(*known) ? Value() : lengths;
}

/// The node's operands, with time first, in the shapes that `Recurrent` states.
Recurrent layer_of(Builder& b, const SourceNode& node, CellKind kind) {
  const auto way = node.choice("direction", {"forward", "reverse", "bidirectional"});
  const int64_t directions = way == "bidirectional" ? 2 : 1;
  const int64_t gates = kind == CellKind::kLstm ? 4 : kind == CellKind::kGru ? 3 : 1;
  const int64_t batch_axis = node.flag("layout") ? 0 : 1;
  const Value x = b.move_axis(lowering::widened(b, node.input(0)), batch_axis, 1);
  require(x.rank() == 3, "the input is {}", to_string(x.type()));
  const Dim units =
      node.has("hidden_size") ? node.integer("hidden_size") : node.input(2).dim(2).value();
  require(always_lt(0, units), "it has no units");
  const auto shaped = [&](Value given, const Dims& shape) {
    return b.assume(b.cast(given, x.dtype()), chain({directions}, shape));
  };
  const Value zero = b.scalar(x.dtype(), 0);
  Recurrent layer{.op = kind == CellKind::kLstm ? Op::kLstm : Op::kGru,
                  .x = b.assume(x, {x.dim(0), x.dim(1), node.input(1).dim(2)}),
                  .input_weights = shaped(node.input(1), {units * gates, node.input(1).dim(2)}),
                  .state_weights = shaped(node.input(2), {units * gates, units}),
                  .bias = node.has_input(3) ? shaped(node.input(3), {units * gates * 2})
                                            : b.broadcast_to(zero, {directions, units * gates * 2}),
                  .lengths = lengths_of(b, node, x),
                  .direction = way == "forward"   ? Direction::kForward
                               : way == "reverse" ? Direction::kBackward
                                                  : Direction::kBoth,
                  .resets_product = kind == CellKind::kGru && node.flag("linear_before_reset")};
  for (const int64_t position : kind == CellKind::kLstm ? Ints{5, 6} : Ints{5}) {
    const Value given = node.optional_input(position);
    layer.initial.push_back(given ? shaped(b.move_axis(given, batch_axis, 1), {x.dim(1), units})
                                  : zero);
  }
  if (kind == CellKind::kLstm) {
    layer.peepholes = node.has_input(7) ? shaped(node.input(7), {units * 3}) : zero;
  }
  return layer;
}

/// As Recurrent::build, for a forward layer.
Values run_forward(Import& import, Recurrent layer, const CellSettings& cell) {
  Builder& b = import.builder();
  if (const auto activations = cell.activations(); activations && !import.options().unroll) {
    layer.activations = *activations;
    return layer.build(b);
  }
  const Dims shape{layer.x.dim(1), layer.state_weights.dim(2)};
  Values first;
  for (const Value initial : layer.initial) {
    first.push_back(initial.rank() == 0 ? b.broadcast_to(initial, shape) : b.take(initial, 0, 0));
  }
  Values sequences{b.matmul(layer.x, b.transpose(b.take(layer.input_weights, 0, 0), {1, 0}))};
  if (layer.lengths) sequences.push_back(b.iota(layer.x.dim(0), DType::kI32));
  const auto step = [&](const Values& rows, const Values& state) {
    Values next = cell.step(b, layer, rows.front(), state);
    for (size_t i = 0; layer.lengths && i < next.size(); ++i) {
      next[i] = b.select(b.unsqueeze(b.less(rows.back(), layer.lengths), 1), next[i], state[i]);
    }
    return next;
  };
  Values results = lowering::run_over_time(import, sequences, shape, false, first, step);
  for (size_t i = 0; i < results.size(); ++i) results[i] = b.unsqueeze(results[i], i == 0 ? 1 : 0);
  return results;
}

/// Backwards, a row starts at its own last step. Past its length it gives zeros, and in ONNX
/// Runtime a row without steps ends in them too.
Values run_direction(Import& import, Recurrent layer, const CellSettings& cell, int64_t index) {
  Builder& b = import.builder();
  const bool is_backward = index == 1 || layer.direction == Direction::kBackward;
  const auto in_order = [&](Value x) {
    if (!is_backward) return x;
    return layer.lengths ? lowering::reverse_sequences(b, x, layer.lengths, -2, 0)
                         : b.reverse(x, {0});
  };
  const auto keep_own = [&](Value& both) {
    if (both && both.rank() > 0) both = b.slice_axis(both, 0, index, 1);
  };
  for (Value* both : {&layer.input_weights, &layer.state_weights, &layer.bias, &layer.peepholes})
    keep_own(*both);
  for (Value& both : layer.initial) keep_own(both);
  layer.x = in_order(layer.x);
  layer.direction = Direction::kForward;
  Values results = run_forward(import, layer, cell);
  results.front() = in_order(results.front());
  if (!layer.lengths) return results;
  const Value lengths = b.unsqueeze(layer.lengths, 1);
  const Value steps = b.reshape(b.iota(layer.x.dim(0), DType::kI32), {layer.x.dim(0), 1, 1, 1});
  for (size_t i = 0; i < results.size(); ++i) {
    results[i] = b.select(i == 0 ? b.less(steps, lengths) : b.less(0, lengths), results[i], 0);
  }
  return results;
}

Values run_layer(Import& import, Recurrent layer, const std::vector<CellSettings>& cells) {
  Builder& b = import.builder();
  const auto activations = cells.front().activations();
  if (activations && cells.front() == cells.back() && !layer.lengths && !import.options().unroll) {
    layer.activations = *activations;
    return layer.build(b);
  }
  Values results = run_direction(import, layer, cells.front(), 0);
  if (cells.size() == 1) return results;
  const Values backward = run_direction(import, layer, cells.back(), 1);
  for (size_t i = 0; i < results.size(); ++i) {
    results[i] = b.concat({results[i], backward[i]}, i == 0 ? 1 : 0);
  }
  return results;
}

auto recurrent_layer(CellKind kind) {
  return [kind](Builder& b, const SourceNode& node) {
    const Recurrent layer = layer_of(b, node, kind);
    Values results =
        run_layer(node.import(), layer, CellSettings::of(node, kind, layer.bias.dim(0).value()));
    for (Value& result : results) {
      if (node.flag("layout")) result = b.move_axis(result, -2, 0);
      result = b.cast(result, node.input(0).dtype());
    }
    return results;
  };
}

}  // namespace

void register_recurrent(Registry& ops) {
  ops.add("RNN", recurrent_layer(CellKind::kSimple), {.since = 7});
  ops.add("GRU", recurrent_layer(CellKind::kGru), {.since = 7});
  ops.add("LSTM", recurrent_layer(CellKind::kLstm), {.since = 7});
}

}  // namespace tensorferry::onnx

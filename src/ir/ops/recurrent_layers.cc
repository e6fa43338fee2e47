// LSTM and GRU; ir/families/recurrent.h describes their operands.
#include "ir/axes.h"
#include "ir/families/recurrent.h"
#include "ir/op_info.h"
#include "support/errors.h"

namespace tensorferry {
namespace {

Types infer_recurrent(const Node& node) {
  const Recurrent layer = Recurrent::of(node);
  require(!layer.lengths || layer.direction == Direction::kForward,
          "a layer with lengths does not run forward");
  const Type state{layer.x.dtype(),
                   {layer.bias.dim(0), layer.x.dim(1), layer.state_weights.dim(2)}};
  return chain({{state.dtype, chain({layer.x.dim(0)}, state.shape)}},
               Types(layer.initial.size(), state));
}

/// One direction of a layer, as a loop.
class Sweep {
 public:
  Sweep(Builder& builder, const Recurrent& layer, int64_t direction)
      : b_(builder),
        layer_(layer),
        direction_(direction),
        units_(layer.state_weights.dim(2)),
        state_weights_(b_.transpose(own(layer.state_weights), {1, 0})),
        biases_(b_.reshape(own(layer.bias), {2, layer.state_weights.dim(1)})) {}

  /// The outputs and the final states, without their axis of directions.
  Values run() {
    const Dim steps = layer_.x.dim(0);
    const bool backward = direction_ == 1 || layer_.direction == Direction::kBackward;
    const Value fed = b_.matmul(layer_.x, b_.transpose(own(layer_.input_weights), {1, 0})) +
                      b_.take(biases_, 0, 0);
    Values start{b_.full(fed.dtype(), {steps, fed.dim(1), units_}, 0)};
    for (const Value initial : layer_.initial)
      start.push_back(b_.broadcast_to(own(initial), {fed.dim(1), units_}));
    return b_.for_loop(steps, start, [&](Value turn, const Values& now) {
      const Value time = backward ? (steps - 1) - turn : turn;
      const Value input = b_.gather(fed, time, 0);
      Values next = layer_.op == Op::kLstm ? lstm(input, now[1], now[2]) : gru(input, now[1]);
      const Value output = next.front();
      if (layer_.lengths) {
        const Value runs = b_.unsqueeze(b_.less(b_.cast(time, DType::kI32), layer_.lengths), 1);
        for (size_t i = 0; i < next.size(); ++i) next[i] = b_.select(runs, next[i], now[i + 1]);
      }
      return chain({with_row(b_, now[0], time, output)}, next);
    });
  }

 private:
  Value own(Value both) { return both.rank() == 0 ? both : b_.take(both, 0, direction_); }
  Value gate(Value all, int64_t index) { return b_.slice_axis(all, -1, units_ * index, units_); }
  Value recurrence(Value h) { return b_.matmul(h, state_weights_) + b_.take(biases_, 0, 1); }

  Value activate(size_t role, Value x) {
    switch (layer_.activations.at(role)) {
      case Activation::kSigmoid:
        return b_.make(Op::kSigmoid, {x}, role == 0 ? Attrs().with(NodeFlag::kGate) : Attrs());
      case Activation::kTanh:
        return b_.apply(Op::kTanh, x);
      case Activation::kRelu:
        return b_.apply(Op::kRelu, x);
      case Activation::kSoftsign:
        return b_.apply(Op::kSoftsign, x);
      default:
        return b_.clamp(x, 0, 1);
    }
  }

  Values lstm(Value input, Value h, Value c) {
    const Value sums = input + recurrence(h);
    const auto opening = [&](int64_t index, Value cell) {
      const Value sum = gate(sums, index);
      if (layer_.peepholes.rank() == 0) return activate(0, sum);
      return activate(0, sum + cell * gate(own(layer_.peepholes), index));
    };
    const Value cell = opening(2, c) * c + opening(0, c) * activate(1, gate(sums, 3));
    return {opening(1, cell) * activate(2, cell), cell};
  }

  Values gru(Value input, Value h) {
    const Value recurred = recurrence(h);
    const Value update = activate(0, gate(input, 0) + gate(recurred, 0));
    const Value reset = activate(0, gate(input, 1) + gate(recurred, 1));
    const Value kept = layer_.resets_product ? reset * gate(recurred, 2)
                                             : b_.matmul(reset * h, gate(state_weights_, 2)) +
                                                   gate(b_.take(biases_, 0, 1), 2);
    return {update * h + (1 - update) * activate(1, gate(input, 2) + kept)};
  }

  Builder& b_;
  const Recurrent& layer_;
  int64_t direction_;
  Dim units_;
  Value state_weights_;
  Value biases_;
};

Values decompose_recurrent(Builder& b, const Node& node) {
  const Recurrent layer = Recurrent::of(node);
  std::vector<Values> sweeps;
  for (int64_t direction = 0; direction < layer.bias.dim(0).value(); ++direction) {
    sweeps.push_back(Sweep(b, layer, direction).run());
  }
  Values results;
  for (size_t i = 0; i < node.types.size(); ++i) {
    Values parts;
    for (const Values& sweep : sweeps) parts.push_back(sweep[i]);
    results.push_back(b.stack(parts, i == 0 ? 1 : 0));
  }
  return results;
}

}  // namespace

void define_recurrent_ops(OpTable& table) {
  using enum Trait;
  const Behaviour layer{.infer = infer_recurrent, .decompose = decompose_recurrent};
  table.define<RecurrentAttrs>(
      Op::kLstm,
      "lstm(x, input_weights, state_weights, bias, h, c, peepholes, lengths: int32?) -> outputs, "
      "h, c",
      kRecurrent,
      "An LSTM over the first axis of x. `Recurrent` gives the shapes and the order of the gates.",
      layer);
  table.define<RecurrentAttrs>(
      Op::kGru, "gru(x, input_weights, state_weights, bias, h, lengths: int32?) -> outputs, h",
      kRecurrent,
      "A GRU over the first axis of x. With `resets_product`, the reset gate scales the product of "
      "state and weights, not the state.",
      layer);
}

}  // namespace tensorferry

// The gradient of TensorFlow's fused LSTM, from the gates that its forward pass kept.
#include "import/tf/registry.h"
#include "ir/axes.h"
#include "ir/families/recurrent.h"

namespace tensorferry::tf {
namespace {

/// The operands of BlockLSTMGrad, in their order. From kInputGate on, each has a row for each step.
enum LstmOperand {
  kSteps,
  kInputs,
  kFirstCell,
  kFirstOutput,
  kWeights,
  kInputPeephole,
  kForgetPeephole,
  kOutputPeephole,
  kBias,
  kInputGate,
  kCell,
  kForgetGate,
  kOutputGate,
  kCandidate,
  kSquashedCell,
  kOutput,
  kCellGradient,
  kOutputGradient,
};

/// What each step started from: `first`, and then the results of all steps but the last.
Value before_each_step(Builder& b, Value first, Value results) {
  return b.slice_axis(b.concat({b.unsqueeze(first, 0), results}, 0), 0, 0, results.dim(0));
}

/// Runs back through time. Gives the gradient of the gates' sums at each step, and those of the
/// first cell and output.
Values propagate_back(Builder& b, const SourceNode& node, Dim steps, Value old_cells) {
  const bool has_peepholes = node.flag("use_peephole");
  const Value weights = node.input(kWeights);
  const Dims state = part(old_cells.shape(), 1, 3);
  const Value state_weights =
      b.transpose(b.slice_axis(weights, 0, weights.dim(0) - state[1], state[1]), {1, 0});
  const auto turn = [&](Value count, const Values& now) -> Values {
    const Value time = (steps - 1) - count;
    const auto at = [&](LstmOperand each) {
      return b.assume(b.gather(node.input(each), time, 0), state);
    };
    const auto slope = [&](LstmOperand gate) { return at(gate) * (1 - at(gate)); };
    const auto with_peephole = [&](Value sum, Value gate, LstmOperand peephole) {
      return has_peepholes ? sum + gate * node.input(peephole) : sum;
    };
    const Value d_output = now[2] + at(kOutputGradient);
    const Value squashed = at(kSquashedCell);
    const Value d_out = slope(kOutputGate) * d_output * squashed;
    const Value d_cell = with_peephole(
        (1 - squashed * squashed) * d_output * at(kOutputGate) + now[1] + at(kCellGradient), d_out,
        kOutputPeephole);
    const Value d_candidate = (1 - at(kCandidate) * at(kCandidate)) * d_cell * at(kInputGate);
    const Value d_forget = slope(kForgetGate) * d_cell * b.gather(old_cells, time, 0);
    const Value d_in = slope(kInputGate) * d_cell * at(kCandidate);
    const Value d_sums = node.op().ends_with("V2")
                             ? b.concat({d_in, d_forget, d_candidate, d_out}, 1)
                             : b.concat({d_in, d_candidate, d_forget, d_out}, 1);
    const Value d_old_cell = with_peephole(d_cell * at(kForgetGate), d_in, kInputPeephole);
    return {with_row(b, now[0], time, d_sums), with_peephole(d_old_cell, d_forget, kForgetPeephole),
            b.matmul(d_sums, state_weights)};
  };
  const Value zeros = b.full(weights.dtype(), state, 0);
  return b.for_loop(
      steps, {b.full(weights.dtype(), {steps, state[0], state[1] * 4}, 0), zeros, zeros}, turn);
}

Values lstm_sequence_gradient(Builder& b, const SourceNode& node) {
  const Dim steps = node.dim(kSteps, {.lower = 0});
  const auto used = [&](LstmOperand each) { return b.slice_axis(node.input(each), 0, 0, steps); };
  const Value x = used(kInputs);
  const Value weights = node.input(kWeights);
  const Dim units = floor_div(weights.dim(1), 4);
  const Value old_cells =
      b.assume(before_each_step(b, node.input(kFirstCell), used(kCell)), {steps, x.dim(1), units});
  const Values back = propagate_back(b, node, steps, old_cells);

  // The rest needs no loop.
  const auto as_rows = [&](Value all) { return b.reshape(all, {steps * x.dim(1), all.dim(2)}); };
  const Value d_sums = as_rows(back[0]);
  const Value old_outputs = before_each_step(b, node.input(kFirstOutput), used(kOutput));
  const Value dx = b.matmul(d_sums, b.transpose(b.slice_axis(weights, 0, 0, x.dim(2)), {1, 0}));
  const auto peephole = [&](int64_t gate, Value cells) {
    if (!node.flag("use_peephole")) return b.full(x.dtype(), {units}, 0);
    return b.reduce(Op::kReduceSum, b.slice_axis(d_sums, 1, units * gate, units) * as_rows(cells),
                    {0});
  };
  return {b.pad_axis(b.reshape(dx, x.shape()), 0, 0, node.input(kInputs).dim(0) - steps),
          back[1],
          back[2],
          b.matmul(b.transpose(as_rows(b.concat({x, old_outputs}, 2)), {1, 0}), d_sums),
          peephole(0, old_cells),
          peephole(node.op().ends_with("V2") ? 1 : 2, old_cells),
          peephole(3, used(kCell)),
          b.reduce(Op::kReduceSum, d_sums, {0})};
}

}  // namespace

void register_recurrent_gradient_ops(Registry& ops) {
  ops.add({"BlockLSTMGrad", "BlockLSTMGradV2"}, lstm_sequence_gradient,
          {.outputs = "x_grad cs_prev_grad h_prev_grad w_grad wci_grad wcf_grad wco_grad b_grad"});
}

}  // namespace tensorferry::tf

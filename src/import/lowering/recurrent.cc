#include "import/lowering/recurrent.h"

#include "import/common/control_flow.h"
#include "ir/axes.h"
#include "ir/families/recurrent.h"

namespace tensorferry::lowering {
namespace {

Value dense(Builder& b, Value x, Value h, Value weights, Value bias) {
  return b.matmul(b.concat({x, h}, 1), weights) + bias;
}

Values tensors_of(const Operands& operands) {
  Values values;
  for (const Operand& operand : operands) values.push_back(operand.tensor());
  return values;
}

}  // namespace

Values lstm_step(Builder& b, const LstmCell& lstm, Value x, Value old_cell, Value old_output) {
  const Value sums = dense(b, x, old_output, lstm.weights, lstm.bias);
  const Dim units = floor_div(sums.dim(1), 4);
  const auto share = [&](int64_t index) { return b.slice_axis(sums, 1, units * index, units); };
  const auto gate = [&](Value sum, Value cell, size_t peephole) {
    return b.apply(Op::kSigmoid,
                   lstm.peepholes.empty() ? sum : sum + cell * lstm.peepholes[peephole]);
  };
  const Value input = gate(share(0), old_cell, 0);
  const Value to_forget = share(lstm.forget_comes_second ? 1 : 2);
  const Value forget =
      gate(lstm.forget_bias ? to_forget + *lstm.forget_bias : to_forget, old_cell, 1);
  const Value candidate = b.apply(Op::kTanh, share(lstm.forget_comes_second ? 2 : 1));
  Value cell = candidate * input + old_cell * forget;
  if (lstm.cell_clip > 0) cell = b.clamp(cell, -lstm.cell_clip, lstm.cell_clip);
  const Value output = gate(share(3), cell, 2);
  const Value squashed = b.apply(Op::kTanh, cell);
  return {input, cell, forget, output, candidate, squashed, squashed * output};
}

Values gru_step(Builder& b, const GruCell& cell, Value x, Value h) {
  const Value gates = b.apply(Op::kSigmoid, dense(b, x, h, cell.gate_weights, cell.gate_bias));
  const Dim units = floor_div(gates.dim(1), 2);
  const Value reset = b.slice_axis(gates, 1, 0, units);
  const Value update = b.slice_axis(gates, 1, units, units);
  const Value candidate =
      b.apply(Op::kTanh, dense(b, x, h * reset, cell.candidate_weights, cell.candidate_bias));
  return {reset, update, candidate, update * (h - candidate) + candidate};
}

Values run_over_time(Import& import, const Values& sequences, const Dims& output_shape,
                     bool backward, const Values& first_state,
                     const std::function<Values(const Values& rows, const Values& state)>& step) {
  Builder& b = import.builder();
  const Dim count = sequences.front().dim(0);
  const Value outputs = b.full(sequences.front().dtype(), chain({count}, output_shape), 0);
  const Values start = chain({b.scalar(DType::kI64, 0), outputs}, first_state);
  const auto goes_on = [&](const Operands& now) { return b.less(now[0].tensor(), count); };
  const auto turn = [&](const Operands& variables) {
    const Values now = tensors_of(variables);
    const Value time = backward ? (count - 1) - now[0] : now[0];
    Values rows;
    for (const Value sequence : sequences) rows.push_back(b.gather(sequence, time, 0));
    const Values state = step(rows, part(now, 2, now.size()));
    return as_operands(chain({now[0] + 1, with_row(b, now[1], time, state.front())}, state));
  };
  const Values last = tensors_of(repeat(import, as_operands(start), goes_on, turn));
  return part(last, 1, last.size());
}

}  // namespace tensorferry::lowering

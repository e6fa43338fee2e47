// TensorFlow's fused recurrent cells, as plain arithmetic.
#include "ir/families/recurrent.h"

#include "import/lowering/recurrent.h"
#include "import/tf/registry.h"
#include "ir/axes.h"

namespace tensorferry::tf {
namespace {

/// The node's last operands are w, wci, wcf, wco and b.
Values lstm_step(Builder& b, const SourceNode& node, Value x, Value old_cell, Value old_output) {
  const bool is_v2 = node.op() == "BlockLSTMV2";
  const Values weights = node.inputs(node.input_count() - 5, node.input_count());
  lowering::LstmCell cell{.weights = weights[0],
                          .bias = weights[4],
                          .peepholes = node.flag("use_peephole") ? part(weights, 1, 4) : Values(),
                          .forget_comes_second = is_v2,
                          .cell_clip = node.real("cell_clip", is_v2 ? 0 : 3)};
  if (!is_v2) cell.forget_bias = node.real("forget_bias", 1);
  return lowering::lstm_step(b, cell, x, old_cell, old_output);
}

Values lstm_cell(Builder& b, const SourceNode& node) {
  return lstm_step(b, node, node.input(0), node.input(1), node.input(2));
}

Values lstm_sequence(Builder& b, const SourceNode& node) {
  constexpr int64_t kResults = 7;
  const Value x = node.input(1);
  const Dims state_shape{x.dim(1), floor_div(node.input(4).dim(1), 4)};
  const Values start =
      chain(Values(kResults, b.full(x.dtype(), chain({x.dim(0)}, state_shape), 0)),
            {b.assume(node.input(2), state_shape), b.assume(node.input(3), state_shape)});
  const Values last = b.for_loop(node.dim(0, {.lower = 0}), start, [&](Value time, Values now) {
    const Values step = lstm_step(b, node, b.gather(x, time, 0), now[kResults], now[kResults + 1]);
    for (int64_t i = 0; i < kResults; ++i) now[i] = with_row(b, now[i], time, step[i]);
    return chain(part(now, 0, kResults), {step[1], step.back()});
  });
  return part(last, 0, kResults);
}

Values gru_cell(Builder& b, const SourceNode& node) {
  return lowering::gru_step(b, {node.input(2), node.input(4), node.input(3), node.input(5)},
                            node.input(0), node.input(1));
}

}  // namespace

void register_recurrent_ops(Registry& ops) {
  const OpTraits lstm{.outputs = "i cs f o ci co h"};
  ops.add("LSTMBlockCell", lstm_cell, lstm);
  ops.add({"BlockLSTM", "BlockLSTMV2"}, lstm_sequence, lstm);
  ops.add("GRUBlockCell", gru_cell, {.outputs = "r u c h"});
}

}  // namespace tensorferry::tf

// cuDNN's recurrent layers, which Keras leaves in models that were exported on a machine with a
// GPU.
#include "import/lowering/recurrent.h"
#include "import/lowering/slicing.h"
#include "import/tf/cudnn_parameters.h"
#include "import/tf/registry.h"
#include "ir/axes.h"
#include "ir/families/recurrent.h"

namespace tensorferry::tf {
namespace {

/// One layer in one direction. Each list has an entry for each gate.
struct CudnnCell {
  CudnnCell(const CudnnStack& stack, const Values& parameters, int64_t number) : mode(stack.mode) {
    const int64_t gates = stack.gates;
    const int64_t matrices = 2 * gates + (stack.projection > 0 ? 1 : 0);
    const auto gates_from = [&](int64_t first) { return part(parameters, first, first + gates); };
    const int64_t first_bias = stack.cells() * matrices + number * 2 * gates;
    input_weights = gates_from(number * matrices);
    state_weights = gates_from(number * matrices + gates);
    input_biases = gates_from(first_bias);
    state_biases = gates_from(first_bias + gates);
    if (stack.projection > 0) projection = parameters[number * matrices + 2 * gates];
  }

  std::string mode;
  Values input_weights;
  Values state_weights;
  Values input_biases;
  Values state_biases;
  Value projection;
};

/// The next state, which starts with the output.
Values cudnn_step(Builder& b, const CudnnCell& cell, Value x, const Values& state) {
  const auto dense = [&](Value y, Value weights) {
    return b.matmul(y, b.transpose(weights, {1, 0}));
  };
  const auto of_input = [&](int i) {
    return dense(x, cell.input_weights[i]) + cell.input_biases[i];
  };
  const auto of_state = [&](int i) {
    return dense(state[0], cell.state_weights[i]) + cell.state_biases[i];
  };
  const auto gate = [&](Op op, int i) { return b.apply(op, of_input(i) + of_state(i)); };
  if (cell.mode == "gru") {
    const Value candidate = b.apply(Op::kTanh, of_input(2) + gate(Op::kSigmoid, 0) * of_state(2));
    return {candidate + gate(Op::kSigmoid, 1) * (state[0] - candidate)};
  }
  if (cell.mode != "lstm") return {gate(cell.mode == "rnn_relu" ? Op::kRelu : Op::kTanh, 0)};
  const Value memory =
      gate(Op::kSigmoid, 1) * state[1] + gate(Op::kSigmoid, 0) * gate(Op::kTanh, 2);
  const Value output = gate(Op::kSigmoid, 3) * b.apply(Op::kTanh, memory);
  return {cell.projection ? dense(output, cell.projection) : output, memory};
}

/// bool[steps, rows, 1].
Value within_lengths(Builder& b, Value x, Value lengths) {
  const Value steps = b.reshape(b.iota(x.dim(0), DType::kI32), {x.dim(0), 1, 1});
  return b.less(steps, b.unsqueeze(lengths, 1));
}

/// All outputs and then the last state, as do the two below. `lengths` may be null.
Values run_in_loop(Import& import, const CudnnCell& cell, Value x, const Values& initial,
                   Value lengths, bool backward) {
  Builder& b = import.builder();
  const Values sequences = lengths ? Values{x, within_lengths(b, x, lengths)} : Values{x};
  const auto step = [&](const Values& rows, const Values& state) {
    Values next = cudnn_step(b, cell, rows[0], state);
    for (size_t i = 0; lengths && i < next.size(); ++i)
      next[i] = b.select(rows[1], next[i], state[i]);
    return next;
  };
  return lowering::run_over_time(import, sequences, initial[0].shape(), backward, initial, step);
}

Values run_as_layer(Builder& b, const CudnnCell& cell, Value x, const Values& initial,
                    Value lengths) {
  using enum Activation;
  const bool is_lstm = cell.mode == "lstm";
  const Ints order = is_lstm ? Ints{0, 3, 1, 2} : Ints{1, 0, 2};
  const auto joined = [&](const Values& gates) {
    return b.unsqueeze(b.concat(pick(gates, order), 0), 0);
  };
  Recurrent layer{
      .op = is_lstm ? Op::kLstm : Op::kGru,
      .x = x,
      .input_weights = joined(cell.input_weights),
      .state_weights = joined(cell.state_weights),
      .bias = b.concat({joined(cell.input_biases), joined(cell.state_biases)}, 1),
      .peepholes = is_lstm ? b.scalar(x.dtype(), 0) : Value(),
      .lengths = lengths,
      .activations = is_lstm ? std::vector{kSigmoid, kTanh, kTanh} : std::vector{kSigmoid, kTanh},
      .resets_product = !is_lstm};
  for (const Value state : initial) layer.initial.push_back(b.unsqueeze(state, 0));
  Values results = layer.build(b);
  for (Value& result : results) result = b.squeeze(result, {-3});
  return results;
}

Values run_cudnn_cell(Import& import, const CudnnCell& cell, Value x, const Values& initial,
                      Value lengths, bool backward) {
  Builder& b = import.builder();
  const auto in_order = [&](Value y) {
    if (!backward) return y;
    return lengths ? lowering::reverse_sequences(b, y, lengths, 1, 0) : b.reverse(y, {0});
  };
  const bool is_layer = cell.input_weights.size() > 1 && !cell.projection &&
                        is_static(cell.input_weights[0].shape()) && !import.options().unroll;
  if (!is_layer) return run_in_loop(import, cell, x, initial, lengths, backward);
  Values results = run_as_layer(b, cell, in_order(x), initial, lengths);
  results[0] = in_order(results[0]);
  return results;
}

/// Null if all rows take all steps, as they do where Keras has no mask.
Value lengths_of_rows(Builder& b, const SourceNode& node, Value x) {
  constexpr int64_t kLengths = 4;
  if (node.input_count() <= kLengths) return {};
  const Value lengths = node.input(kLengths);
  const auto known = known_dims(lengths.is(Op::kBroadcast) ? lengths.input(0) : lengths);
  if (known && std::ranges::count(*known, x.dim(0)) == std::ssize(*known)) return {};
  return b.reshape(lengths, {x.dim(1)});
}

/// What only the gradient reads is empty.
Values cudnn_rnn(Builder& b, const SourceNode& node) {
  // Without `time_major`, the states have the batch first too.
  const bool is_time_major = node.flag("time_major", true);
  const auto oriented = [&](Value x) { return is_time_major ? x : b.transpose(x, {1, 0, 2}); };
  CudnnStack stack(node);
  Value x = oriented(node.input(0));
  Values initial{oriented(node.input(1))};
  if (stack.mode == "lstm") initial.push_back(oriented(node.input(2)));
  stack.set_sizes(floor_div(initial[0].dim(0), stack.directions), initial.back().dim(2), x.dim(2));
  require(is_time_major || stack.cells() == 1,
          "several layers or directions are supported only with time_major");
  const bool is_training = node.flag("is_training", true);
  require(node.real("dropout", 0) == 0 || !is_training || stack.layers == 1,
          "it drops out between its layers, as in training");
  const Values parameters = stack.split(b, node.input(3));
  const Value lengths = lengths_of_rows(b, node, x);

  std::vector<Values> last(initial.size());
  for (int64_t first = 0; first < stack.cells(); first += stack.directions) {
    Values outputs;
    for (const int64_t cell : axis_range(first, first + stack.directions)) {
      Values state;
      for (const Value all : initial)
        state.push_back(b.assume(b.take(all, 0, cell), {x.dim(1), all.dim(2)}));
      const Values results =
          run_cudnn_cell(node.import(), {stack, parameters, cell}, x, state, lengths, cell > first);
      outputs.push_back(results[0]);
      for (size_t i = 0; i < last.size(); ++i) last[i].push_back(results[i + 1]);
    }
    x = b.concat(outputs, 2);
    if (lengths) x = b.select(within_lengths(b, x, lengths), x, 0);
  }
  Values results{oriented(x), oriented(b.stack(last[0], 0)),
                 last.size() > 1 ? oriented(b.stack(last[1], 0)) : b.scalar(x.dtype(), 0),
                 b.full(x.dtype(), {0}, 0)};
  if (node.op() != "CudnnRNN") results.push_back(b.full(DType::kI8, {0}, 0));
  return results;
}

/// Of the ops for parameters, whose first operands are the sizes. Dropout means nothing to them.
CudnnStack stack_for_parameters(const SourceNode& node) {
  static_cast<void>(node.real("dropout", 0));
  CudnnStack stack(node);
  stack.set_sizes(node.dim(0), node.dim(1, {.lower = 0}), node.dim(2, {.lower = 0}));
  return stack;
}

Value count_parameters(Builder& b, const SourceNode& node) {
  return b.vector({stack_for_parameters(node).parameter_count()}, node.dtype("S"));
}

Values split_parameters(Builder& b, const SourceNode& node) {
  return stack_for_parameters(node).split(b, node.input(3));
}

Value join_parameters(Builder& b, const SourceNode& node) {
  Values parts;
  for (const Value x : node.inputs(3, node.input_count())) parts.push_back(b.flatten(x));
  return b.reshape(b.concat(parts, 0), {stack_for_parameters(node).parameter_count()});
}

/// Of a function that has a branch for each kind of device, this picks the one for a CPU.
Value device_index(Builder& b, const SourceNode& node) {
  const std::vector<std::string>& devices = node.list("device_names").strings;
  return b.scalar(DType::kI32, std::ranges::find(devices, "CPU") - devices.begin());
}

}  // namespace

void register_cudnn_ops(Registry& ops) {
  constexpr std::string_view kLimits =
      "`linear_input`; no dropout between layers in training; without `time_major`, one layer in "
      "one direction";
  ops.add("CudnnRNN", cudnn_rnn,
          {.outputs = "output output_h output_c reserve_space", .limits = kLimits});
  ops.add({"CudnnRNNV2", "CudnnRNNV3"}, cudnn_rnn,
          {.outputs = "output output_h output_c reserve_space host_reserved", .limits = kLimits});
  ops.add("DeviceIndex", device_index);
  ops.add("CudnnRNNParamsSize", count_parameters);
  ops.add({"CudnnRNNParamsToCanonical", "CudnnRNNParamsToCanonicalV2"}, split_parameters,
          {.outputs = "weights* biases*"});
  ops.add({"CudnnRNNCanonicalToParams", "CudnnRNNCanonicalToParamsV2"}, join_parameters);
}

}  // namespace tensorferry::tf

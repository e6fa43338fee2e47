// The fused recurrent operators. Their state is in variable tensors, and lasts from call to call.
#include "import/lowering/recurrent.h"

#include "import/tflite/builtins.h"
#include "ir/axes.h"

namespace tensorferry::tflite {
namespace {

constexpr int kFusedTanh = 4;

Value activate(Builder& b, int activation, Value x) {
  return activation == kFusedTanh ? b.apply(Op::kTanh, x)
                                  : limited(b, x, activation_range(activation));
}

/// Weights have a row for each unit.
Value weigh(Builder& b, Value x, Value weights) {
  return b.matmul(x, b.transpose(weights, {1, 0}));
}

Value clipped(Builder& b, Value x, double limit) {
  return limit > 0 ? b.clamp(x, -limit, limit) : x;
}

/// One direction of a layer.
struct Cell {
  /// The operands that hold its state, the output first, and their widths.
  Ints state;
  Dims widths;
  /// The weights of the input, and optionally those of a second input.
  Value weights;
  Value aux_weights;
  /// The next state, from the weighted input of a step and the state before.
  std::function<Values(Value fed, const Values& state)> step;
  /// Whether targets have a kernel for such a layer. The optimizer finds it in the loop, provided
  /// that the input is weighed in there. Any other layer does that ahead, for all steps at once.
  bool is_standard = false;
};

/// The operands from `first` on are input weights, state weights and bias.
Cell rnn_cell(Builder& b, const Operation& op, int64_t first, int activation, int64_t aux = -1) {
  const auto step = [&b, &op, first, activation](Value fed, const Values& state) {
    return Values{activate(b, activation,
                           fed + weigh(b, state[0], op.input(first + 1)) + op.input(first + 2))};
  };
  return {{first + 3}, {op.input(first).dim(0)}, op.input(first), op.optional_input(aux), step};
}

/// Where the operands of one direction of an LSTM begin.
struct LstmOperands {
  int64_t weights = 1;
  int64_t state = 18;
  int64_t norms = -1;
  int64_t aux_weights = -1;
};

class LstmStep {
 public:
  /// Each list of operands has them in this order. Without an input gate, 1 - forget stands in.
  enum Gate { kInput, kForget, kCandidate, kOutput, kGates };
  enum Offset { kStateWeights = 4, kPeepholes = 8, kBiases = 11, kProjection = 15 };

  LstmStep(Builder& b, const Operation& op, const LstmOperands& at)
      : b_(b),
        op_(op),
        at_(at),
        activation_(op.options().choice(LstmSlot::kActivation)),
        cell_clip_(op.options().real(LstmSlot::kCellClip)),
        projection_clip_(op.options().real(LstmSlot::kProjectionClip)),
        first_gate_(op.has_input(at.weights) ? kInput : kForget),
        units_(op.input(at.weights + kOutput).dim(0)),
        state_weights_(joined(at.weights + kStateWeights)),
        projection_(op.optional_input(at.weights + kProjection)),
        is_integral_(is_quantized(op.input_tensor(at.state))) {
    require(!is_integral_ || op.stored().intermediates.size() <= kGates + 1,
            "an LSTM with gates of 8 bits is not supported");
  }

  [[nodiscard]] Cell cell() const {
    const bool has_aux = at_.aux_weights >= 0 && op_.has_input(at_.aux_weights + kOutput);
    return {{at_.state, at_.state + 1},
            {projection_ ? projection_.dim(0) : units_, units_},
            joined(at_.weights),
            has_aux ? joined(at_.aux_weights) : Value(),
            *this,
            !has_aux && !projection_ && !is_normalized(kOutput) && state_weights_.rank() == 2 &&
                cell_clip_ <= 0 && !is_integral_};
  }

  Values operator()(Value fed, const Values& state) const {
    if (is_integral_) fed = saturated(fed);
    // The state's weights may be just the diagonals.
    const Value sums = fed + (state_weights_.rank() == 1
                                  ? b_.tile(state[0], {1, kGates - first_gate_}) * state_weights_
                                  : weigh(b_, state[0], state_weights_));
    const auto opening = [&](Gate gate, Value cell) {
      return b_.apply(Op::kSigmoid, gate_sum(sums, gate, cell));
    };
    const auto squash = [&](Value x) { return activate(b_, activation_, x); };
    const Value forget = opening(kForget, state[1]);
    const Value input = first_gate_ == kInput ? opening(kInput, state[1]) : 1 - forget;
    const Value cell = clipped(
        b_, forget * state[1] + input * squash(gate_sum(sums, kCandidate, state[1])), cell_clip_);
    Value output = opening(kOutput, cell) * squash(cell);
    if (projection_) {
      output = weigh(b_, rounded(output, kGates), projection_);
      if (const Value bias = op_.bias(at_.weights + kProjection + 1)) output = output + bias;
      output = clipped(b_, output, projection_clip_);
    }
    return {output, cell};
  }

 private:
  [[nodiscard]] Value joined(int64_t first) const {
    return b_.concat(op_.inputs(first + first_gate_, first + kGates), 0);
  }

  /// An integer LSTM has a range for each sum that it normalizes, and then for what it projects.
  [[nodiscard]] Value rounded(Value x, int64_t intermediate) const {
    return is_integral_ ? op_.as_if_intermediate(x, intermediate) : x;
  }

  /// It fits the input's share of each sum into 16 bits before it adds the state's. Without
  /// normalization, that share includes the bias, and 12 of the bits are for the fraction.
  [[nodiscard]] Value saturated(Value fed) const {
    constexpr double kLargestSum = 8;
    Values shares;
    for (const Gate gate : {kInput, kForget, kCandidate, kOutput}) {
      if (gate < first_gate_) continue;
      const Value share = share_of(fed, gate);
      const Value bias = bias_of(gate);
      shares.push_back(is_normalized(gate) ? rounded(share, gate)
                                           : clipped(b_, share + bias, kLargestSum) - bias);
    }
    return b_.concat(shares, 1);
  }

  [[nodiscard]] Value share_of(Value sums, Gate gate) const {
    return b_.slice_axis(sums, 1, units_ * (gate - first_gate_), units_);
  }

  [[nodiscard]] Value bias_of(Gate gate) const {
    const Value bias = op_.bias(at_.weights + kBiases + gate);
    require(static_cast<bool>(bias), "a gate has no bias");
    return bias;
  }

  [[nodiscard]] bool is_normalized(Gate gate) const {
    return at_.norms >= 0 && op_.has_input(at_.norms + gate);
  }

  [[nodiscard]] Value gate_sum(Value sums, Gate gate, Value cell) const {
    constexpr double kEpsilon = 1e-8;
    Value sum = share_of(sums, gate);
    const int64_t peephole = at_.weights + kPeepholes + std::min<int64_t>(gate, kCandidate);
    if (gate != kCandidate && op_.has_input(peephole)) sum = sum + cell * op_.input(peephole);
    const Value bias = bias_of(gate);
    if (!is_normalized(gate)) return sum + bias;
    return b_.make(Op::kLayerNorm, {rounded(sum, gate), op_.input(at_.norms + gate), bias},
                   LayerNormAttrs{.epsilon = kEpsilon});
  }

  Builder& b_;
  const Operation& op_;
  LstmOperands at_;
  int activation_;
  double cell_clip_;
  double projection_clip_;
  int64_t first_gate_;
  Dim units_;
  Value state_weights_;
  Value projection_;
  bool is_integral_;
};

/// The state before this call. One that is stored for a single row serves any batch.
Values first_state(Builder& b, const Operation& op, const Cell& cell, Dim batch) {
  Values state;
  for (size_t i = 0; i < cell.state.size(); ++i) {
    const Value stored = op.input(cell.state[i]);
    const Dim width = cell.widths[i];
    state.push_back(b.broadcast_to(b.reshape(stored, {missing_factor(stored.size(), width), width}),
                                   {batch, width}));
  }
  return state;
}

Values next_state(const Operation& op, const Cell& cell, Value fed, const Values& state) {
  Values next = cell.step(fed, state);
  for (size_t i = 0; i < next.size(); ++i) next[i] = op.as_if_stored(next[i], cell.state[i]);
  return next;
}

void keep_state(const Operation& op, const Cell& cell, const Values& state) {
  for (size_t i = 0; i < state.size(); ++i) op.update_state(cell.state[i], state[i]);
}

Value run_once(Builder& b, const Operation& op, const Cell& cell) {
  const Value x = op.input(0);
  require(x.rank() == 2, "the input's rank is {}, not 2", x.rank());
  const Values next =
      next_state(op, cell, weigh(b, x, cell.weights), first_state(b, op, cell, x.dim(0)));
  keep_state(op, cell, next);
  return next.front();
}

struct Sweep {
  Value x;
  Value aux;
  bool time_major = true;
  bool backward = false;
};

/// The output of every step.
Value run(Builder& b, const Operation& op, const Cell& cell, const Sweep& sweep) {
  require(sweep.x.rank() == 3, "the input's rank is {}, not 3", sweep.x.rank());
  const auto turned = [&](Value x) { return sweep.time_major ? x : b.transpose(x, {1, 0, 2}); };
  Value fed = cell.is_standard ? turned(sweep.x) : weigh(b, turned(sweep.x), cell.weights);
  if (sweep.aux && cell.aux_weights) fed = fed + weigh(b, turned(sweep.aux), cell.aux_weights);
  const auto step = [&](const Values& rows, const Values& state) {
    const Value row = rows.front();
    return next_state(op, cell, cell.is_standard ? weigh(b, row, cell.weights) : row, state);
  };
  const Values last =
      lowering::run_over_time(op.import(), {fed}, {fed.dim(1), cell.widths[0]}, sweep.backward,
                              first_state(b, op, cell, fed.dim(1)), step);
  keep_state(op, cell, part(last, 1, last.size()));
  return turned(last[0]);
}

/// A second input that has no weights of its own is the backward direction's only one.
Values run_both_ways(Builder& b, const Operation& op, const Cell& forward, const Cell& backward,
                     Sweep sweep, bool merges) {
  const Value ahead = run(b, op, forward, sweep);
  if (sweep.aux && !forward.aux_weights) sweep.x = sweep.aux;
  sweep.backward = true;
  const Value behind = run(b, op, backward, sweep);
  return merges ? Values{b.concat({ahead, behind}, -1)} : Values{ahead, behind};
}

Value rnn(Builder& b, const Operation& op) {
  return run_once(b, op, rnn_cell(b, op, 1, op.options().choice(RnnSlot::kActivation)));
}

Value sequence_rnn(Builder& b, const Operation& op) {
  return run(b, op, rnn_cell(b, op, 1, op.options().choice(SequenceRnnSlot::kActivation)),
             {.x = op.input(0), .time_major = op.options().flag(SequenceRnnSlot::kTimeMajor)});
}

Values bidirectional_rnn(Builder& b, const Operation& op) {
  const TrackedOptions& options = op.options();
  const int activation = options.choice(BidirectionalRnnSlot::kActivation);
  return run_both_ways(
      b, op, rnn_cell(b, op, 1, activation, 10), rnn_cell(b, op, 5, activation, 11),
      {op.input(0), op.optional_input(9), options.flag(BidirectionalRnnSlot::kTimeMajor)},
      options.flag(BidirectionalRnnSlot::kMergesOutputs));
}

/// The first kind of LSTM has one matrix for all gates, and shows its intermediate results.
Values basic_lstm(Builder& b, const Operation& op) {
  enum { kX, kOldOutput, kWeights, kBias, kOldCell };
  const int squash = op.options().choice(LstmSlot::kActivation);
  require((squash == 0 || squash == kFusedTanh) && op.options().real(LstmSlot::kCellClip) == 0 &&
              op.options().real(LstmSlot::kProjectionClip) == 0,
          "the basic kind has only tanh, and no clip");
  const Value both = b.concat({op.input(kX), op.input(kOldOutput)}, -1);
  const Value sums = op.with_bias(weigh(b, both, op.input(kWeights)), kX, kWeights, kBias);
  const Dim units = floor_div(sums.dim(-1), 4);
  const auto gate = [&](int64_t index, Op activation = Op::kSigmoid) {
    return b.apply(activation, b.slice_axis(sums, -1, units * index, units));
  };
  const Value cell = gate(0) * gate(1, Op::kTanh) + gate(2) * op.input(kOldCell);
  const Value output = gate(3) * b.apply(Op::kTanh, cell);
  if (op.input_tensor(kOldOutput).is_variable) op.update_state(kOldOutput, output);
  if (op.input_tensor(kOldCell).is_variable) op.update_state(kOldCell, cell);
  return {output, cell, both, sums};
}

Values lstm(Builder& b, const Operation& op) {
  constexpr int kBasic = 1;
  if (op.options().choice(LstmSlot::kKind, kBasic) == kBasic) return basic_lstm(b, op);
  return {run_once(b, op, LstmStep(b, op, {.norms = 20}).cell())};
}

Value sequence_lstm(Builder& b, const Operation& op) {
  return run(b, op, LstmStep(b, op, {.norms = 20}).cell(),
             {.x = op.input(0), .time_major = op.options().flag(SequenceLstmSlot::kTimeMajor)});
}

Values bidirectional_lstm(Builder& b, const Operation& op) {
  return run_both_ways(b, op,
                       LstmStep(b, op, {.weights = 1, .state = 35, .aux_weights = 40}).cell(),
                       LstmStep(b, op, {.weights = 18, .state = 37, .aux_weights = 44}).cell(),
                       {op.input(0), op.optional_input(39),
                        op.options().flag(BidirectionalLstmSlot::kTimeMajor, true)},
                       op.options().flag(BidirectionalLstmSlot::kMergesOutputs));
}

/// Each filter weighs the input, and then its own last few results. A unit adds up `rank` filters.
Value svdf(Builder& b, const Operation& op) {
  enum { kX, kFeatureWeights, kTimeWeights, kBias, kMemory };
  const Value features = b.unsqueeze(weigh(b, op.input(kX), op.input(kFeatureWeights)), -1);
  const Value time_weights = op.input(kTimeWeights);
  const Dim batch = features.dim(0);
  const Value old = b.reshape(op.input(kMemory), chain({batch}, time_weights.shape()));
  const Value memory =
      b.concat({b.slice_axis(old, 2, 1, old.dim(2) - 1), op.as_if_stored(features, kMemory)}, 2);
  op.update_state(kMemory, b.reshape(memory, op.input(kMemory).shape()));
  const int64_t rank = op.options().integer(SvdfSlot::kRank);
  const Dims by_unit{batch, floor_div(old.dim(1), rank), old.dim(2) * rank};
  const Value sums = b.reduce(Op::kReduceSum, b.reshape(memory * time_weights, by_unit), {2});
  return activate(b, op.options().choice(SvdfSlot::kActivation),
                  op.with_bias(sums, kMemory, kTimeWeights, kBias));
}

}  // namespace

void register_recurrent_ops(Builtins& ops) {
  // Harmless are the way that a hybrid kernel rounds its input, and whether the state's weights are
  // diagonals, which their rank repeats.
  const auto weighted = [](std::vector<int> harmless) {
    return BuiltinTraits{.can_be_hybrid = true, .harmless = std::move(harmless)};
  };
  ops.add("RNN", rnn, weighted({RnnSlot::kAsymmetricInputs}));
  ops.add("UNIDIRECTIONAL_SEQUENCE_RNN", sequence_rnn,
          weighted({SequenceRnnSlot::kAsymmetricInputs}));
  ops.add("BIDIRECTIONAL_SEQUENCE_RNN", bidirectional_rnn,
          weighted({BidirectionalRnnSlot::kAsymmetricInputs}));
  ops.add("LSTM", lstm, weighted({LstmSlot::kAsymmetricInputs}));
  ops.add("UNIDIRECTIONAL_SEQUENCE_LSTM", sequence_lstm,
          weighted({SequenceLstmSlot::kAsymmetricInputs, SequenceLstmSlot::kHasDiagonalWeights}));
  ops.add("BIDIRECTIONAL_SEQUENCE_LSTM", bidirectional_lstm,
          weighted({BidirectionalLstmSlot::kAsymmetricInputs}));
  ops.add("SVDF", svdf, weighted({SvdfSlot::kAsymmetricInputs}));
}

}  // namespace tensorferry::tflite

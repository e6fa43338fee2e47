#include <deque>

#include "import/keras/dtype_policy.h"
#include "import/keras/foreign_code.h"
#include "import/keras/layers/releases.h"
#include "import/keras/layers/sweep.h"
#include "import/keras/registry.h"
#include "ir/axes.h"

namespace tensorferry::keras {
namespace {

/// What a recurrent layer is called with. Keras 2 lists the initial states behind the sequence.
struct RecurrentInputs {
  explicit RecurrentInputs(const LayerCall& layer) : mask(layer.mask()) {
    const Values inputs = layer.inputs();
    require(!inputs.empty(), "it is called without an input");
    sequence = inputs.front();
    initial = part(inputs, 1, std::ssize(inputs));
    const MaskedTensors named = layer.argument("initial_state", 1).tensors();
    if (!named.empty()) initial.clear();
    // Keras 3 finds the mask that a sequence carries only if the call has no other tensor.
    if (layer.is_keras3() && !named.empty() && layer.argument("mask").tensors().empty()) mask = {};
    for (const Masked& state : named) initial.push_back(state.tensor.tensor());
    require(layer.integer("num_constants", 0) == 0, "it is given constants for its cell");
  }

  Value sequence;
  Value mask;
  Values initial;
};

/// The states that a stateful layer carries from one call of the model to the next.
class KeptStates {
 public:
  KeptStates(const LayerCall& layer, const std::string& name)
      : layer_(layer),
        b_(layer.import().builder()),
        prefix_(
            layer.session().state_names.try_emplace(layer.stored().identity, name).first->second) {}

  [[nodiscard]] Value read(size_t number, const Type& type) const {
    State& state = layer_.import().state();
    if (layer_.session().creates_state && is_static(type.shape)) {
      const DType dtype = policy_of(layer_.stored()).is_mixed ? DType::kF32 : type.dtype;
      state.try_emplace(key(number), b_.full(dtype, type.shape, 0));
    }
    if (!state.contains(key(number))) {
      throw Refusal("it is stateful, but its state has no fixed size",
                    "fix the batch size with --shape");
    }
    return b_.cast(state.at(key(number)).tensor(), type.dtype);
  }

  void write(size_t number, Value value) const {
    Operand& kept = layer_.import().state().at(key(number));
    kept = b_.cast(b_.reshape(value, kept.tensor().shape()), kept.tensor().dtype());
  }

 private:
  /// As Keras names the variable.
  [[nodiscard]] std::string key(size_t number) const {
    return fmt::format("{}/{}{}", prefix_, layer_.is_keras3() ? "rnn_state" : "Variable",
                       number == 0 ? "" : fmt::format("_{}", number));
  }

  const LayerCall& layer_;
  Builder& b_;
  std::string prefix_;
};

/// One recurrent layer, alone or as a direction of Bidirectional.
class RecurrentLayer {
 public:
  /// `name` is that of its state.
  RecurrentLayer(Builder& b, const LayerCall& layer, std::string name)
      : b_(b),
        layer_(layer),
        name_(std::move(name)),
        returns_sequences_(layer.flag("return_sequences", false)),
        is_time_major_(layer.flag("time_major", false)),
        sweep_{.backward = layer.flag("go_backwards", false),
               .zeroes_masked = layer.flag("zero_output_for_mask", false),
               .unrolls = layer.flag("unroll", false)} {
    const Layer& stored = layer.stored();
    if (is_single_cell(stored)) {
      cells_.push_back(&layer);
    } else if (stored.class_name == "RNN" && !stored.is_custom) {
      add_cells(layer, layer.inner(0));
    } else {
      throw refusal_of_unknown(stored);
    }
    require(!cells_.empty(), "it has no cell");
  }

  /// As Bidirectional sets up its layers. It turns the backward one's output round.
  void join_pair(bool is_second) {
    sweep_.zeroes_masked = returns_sequences_;
    flips_ = is_second;
  }

  [[nodiscard]] bool passes_mask() const {
    return returns_sequences_ && !is_kind("CuDNN") && layer_.version() < kRecurrenceDropsMask;
  }

  /// The output, and then the states if it returns them.
  Values run(const RecurrentInputs& given) {
    Value x = time_major(given.sequence);
    if (given.mask && !is_kind("CuDNN")) {
      sweep_.mask = b_.reshape(time_major(b_.cast(given.mask, DType::kBool)), {x.dim(0), x.dim(1)});
    }
    if (is_kind("ConvLSTM") && !layer_.is_keras3()) sweep_.zeroes_masked = false;
    // What a cell computes depends on no later cell, so each runs over all steps in turn.
    Swept swept;
    Values states;
    for (const LayerCall* each : cells_) {
      const Cell cell = read_cell(b_, *each, x);
      Sweep sweep = sweep_;
      if (each != cells_.back()) sweep.zeroes_masked = false;
      swept = run_cell(layer_.import(), cell, x, initial_states(cell, given, states.size()), sweep);
      x = swept.outputs;
      states = chain(std::move(states), swept.states);
    }
    require(given.initial.size() <= states.size(), "it is given too many initial states");
    for (const LayerCall& part : parts_) part.require_all_read();
    for (size_t i = 0; i < states.size() && layer_.flag("stateful", false); ++i) {
      KeptStates(layer_, name_).write(i, states[i]);
    }

    if (sweep_.backward != flips_) x = b_.reverse(x, {0});
    Values results = chain({returns_sequences_ ? time_major(x) : swept.last_output},
                           layer_.flag("return_state", false) ? states : Values());
    for (Value& result : results) result = b_.cast(result, layer_.compute_dtype());
    return results;
  }

 private:
  [[nodiscard]] bool is_kind(std::string_view kind) const {
    return layer_.stored().class_name.starts_with(kind);
  }

  /// It is its own inverse.
  [[nodiscard]] Value time_major(Value x) const {
    return is_time_major_ ? x : b_.move_axis(x, 1, 0);
  }

  void add_cells(const LayerCall& owner, const Layer& stored) {
    const LayerCall& part = parts_.emplace_back(owner.site_of(stored), stored);
    if (stored.class_name == "StackedRNNCells" && !stored.is_custom) {
      for (const Layer& inner : stored.layers) add_cells(part, inner);
    } else if (is_single_cell(stored)) {
      cells_.push_back(&part);
    } else {
      throw refusal_of_unknown(stored);
    }
  }

  /// Those of a cell whose first state has this number in the layer.
  [[nodiscard]] Values initial_states(const Cell& cell, const RecurrentInputs& given,
                                      size_t first) const {
    const size_t count = cell.states.size();
    require(given.initial.empty() || first + count <= given.initial.size(),
            "it is given too few initial states");
    Values initial(count);
    for (size_t i = 0; i < count && !given.initial.empty(); ++i) {
      const Type& type = cell.states[i];
      initial[i] = b_.broadcast_to(b_.cast(given.initial[first + i], type.dtype), type.shape);
    }
    if (!layer_.flag("stateful", false)) return initial;
    Values kept;
    for (const Type& type : cell.states) {
      kept.push_back(KeptStates(layer_, name_).read(first + kept.size(), type));
    }
    if (given.initial.empty()) return kept;
    if (layer_.is_keras3()) return initial;
    // Keras 2 takes the given states for as long as its own are all zero.
    Value has_run = b_.scalar(DType::kBool, 0);
    for (const Value state : kept) {
      has_run = has_run | b_.reduce(Op::kReduceMax, b_.flatten(b_.not_equal(state, 0)), {0});
    }
    for (size_t i = 0; i < count; ++i) initial[i] = b_.select(has_run, kept[i], initial[i]);
    return initial;
  }

  Builder& b_;
  const LayerCall& layer_;
  std::string name_;
  bool returns_sequences_;
  bool is_time_major_;
  bool flips_ = false;
  Sweep sweep_;
  std::deque<LayerCall> parts_;
  std::vector<const LayerCall*> cells_;
};

Values recurrent_layer(Builder& b, const LayerCall& layer) {
  RecurrentLayer recurrent(b, layer, layer.path());
  if (recurrent.passes_mask()) layer.set_mask(layer.passed_mask());
  return recurrent.run(RecurrentInputs(layer));
}

/// The results of the forward layer at `position` 0, or of the backward one at 1.
Values run_direction(Builder& b, const LayerCall& pair, size_t position) {
  const Layer& stored = pair.inner(position);
  if (stored.is_custom || (!is_single_cell(stored) && stored.class_name != "RNN")) {
    throw refusal_of_unknown(stored);
  }
  const LayerCall layer(pair.site_of(stored), stored);
  const std::string_view prefix = position == 0 ? "forward_" : "backward_";
  RecurrentLayer recurrent(b, layer,
                           fmt::format("{}/{}{}", pair.path(),
                                       stored.name.starts_with(prefix) ? "" : prefix, stored.name));
  recurrent.join_pair(position == 1);
  if (recurrent.passes_mask() && (position == 0 || !pair.has("merge_mode"))) {
    pair.set_mask(pair.passed_mask(), position);
  }
  RecurrentInputs given(pair);
  const int64_t half = std::ssize(given.initial) / 2;
  given.initial = position == 0 ? part(given.initial, 0, half)
                                : part(given.initial, half, std::ssize(given.initial));
  Values results = recurrent.run(given);
  layer.require_all_read();
  return results;
}

Values bidirectional(Builder& b, const LayerCall& layer) {
  const Values forward = run_direction(b, layer, 0);
  const Values backward = run_direction(b, layer, 1);
  const Value x = b.cast(forward.front(), layer.compute_dtype());
  const Value y = b.cast(backward.front(), layer.compute_dtype());
  const std::string mode = layer.text("merge_mode", "");
  const Values outputs = mode.empty()       ? Values{x, y}
                         : mode == "concat" ? Values{b.concat({x, y}, -1)}
                         : mode == "sum"    ? Values{x + y}
                         : mode == "ave"    ? Values{(x + y) / 2}
                         : mode == "mul"    ? Values{x * y}
                                            : Values();
  require(!outputs.empty(), "there is no merge_mode '{}'", mode);
  return chain(outputs, part(forward, 1, std::ssize(forward)),
               part(backward, 1, std::ssize(backward)));
}

/// A cell that is called as a layer takes one step: it gives its output and then its states.
Values cell_layer(Builder& b, const LayerCall& layer) {
  const Cell cell = read_cell(b, layer, b.unsqueeze(layer.input(), 0));
  Values states;
  for (const Masked& state : layer.argument("states", 1).tensors()) {
    states.push_back(b.cast(state.tensor.tensor(), layer.compute_dtype()));
  }
  require(states.size() == cell.states.size(), "it takes {} states, not {}", cell.states.size(),
          states.size());
  const Values next = cell.step(b.squeeze(cell.fed, {0}), states);
  return chain({next.front()}, next);
}

}  // namespace

void register_recurrent_layers(Registry& layers) {
  layers.add({"SimpleRNN", "GRU", "LSTM", "ConvLSTM1D", "ConvLSTM2D", "ConvLSTM3D"},
             recurrent_layer);
  layers.add({"CuDNNGRU", "CuDNNLSTM"}, recurrent_layer, {.only_keras2 = true});
  layers.add("RNN", recurrent_layer, {.limits = "Keras's own cells, alone or stacked"});
  layers.add("Bidirectional", bidirectional);
  layers.add({"SimpleRNNCell", "GRUCell", "LSTMCell"}, cell_layer);
}

}  // namespace tensorferry::keras

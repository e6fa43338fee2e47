#include "import/keras/layers/cell.h"

#include "import/keras/activations.h"
#include "import/keras/images.h"
#include "import/keras/projection.h"
#include "ir/axes.h"
#include "ir/families/spatial.h"

namespace tensorferry::keras {
namespace {

/// Each has a block of columns for each gate: input, forget, candidate and output in an LSTM, and
/// update, reset and candidate in a GRU.
struct CellWeights {
  Value input;
  Value state;
  /// Either may be a null Value.
  Value input_bias;
  Value state_bias;
};

bool is_cudnn(const LayerCall& layer) { return layer.stored().class_name.starts_with("CuDNN"); }

Value gate_of(Builder& b, Value sums, int64_t gates, int64_t index, int64_t axis = -1) {
  const Dim width = floor_div(sums.dim(axis), gates);
  return b.slice_axis(sums, axis, width * index, width);
}

/// cuDNN holds the transpose of each gate's matrix, under the shape of the matrix.
Value from_cudnn(Builder& b, Value kernel, int64_t gates) {
  Values blocks;
  for (int64_t i = 0; i < gates; ++i) {
    const Value block = gate_of(b, kernel, gates, i);
    blocks.push_back(b.transpose(b.reshape(block, {block.dim(1), block.dim(0)}), {1, 0}));
  }
  return b.concat(blocks, 1);
}

CellWeights read_cell_weights(Builder& b, const LayerCall& layer, Value sequence, int64_t gates,
                              bool has_state_bias = false) {
  require(sequence.rank() == 3, "it takes 3 axes, not {}", sequence.rank());
  const Dim units = layer.count("units");
  const Dim width = units * gates;
  CellWeights weights{layer.next_weight({sequence.dim(2), width}),
                      layer.next_weight({units, width})};
  if (!layer.flag("use_bias", true)) return weights;
  // Like Keras, this knows cuDNN's weights by their bias, whichever class they were loaded into.
  const Tensor* bias = layer.upcoming_weight();
  const bool was_cudnn = gates > 1 && bias != nullptr && to_dims(bias->shape()) == Dims{width * 2};
  if (!was_cudnn && !has_state_bias) {
    weights.input_bias = layer.next_weight({width});
    return weights;
  }
  const Value both =
      b.reshape(layer.next_weight(was_cudnn ? Dims{width * 2} : Dims{2, width}), {2, width});
  if (was_cudnn) {
    weights = {from_cudnn(b, weights.input, gates), from_cudnn(b, weights.state, gates)};
  }
  return {weights.input, weights.state, b.take(both, 0, 0), b.take(both, 0, 1)};
}

/// Applies a cell's two activations. Those of cuDNN are fixed.
class Activations {
 public:
  Activations(Builder& b, const LayerCall& layer) : b_(b), layer_(layer) {
    layer.ignore("activation recurrent_activation unit_forget_bias implementation use_cudnn");
  }

  [[nodiscard]] Value open(Value x) const { return apply(x, "recurrent_activation", Op::kSigmoid); }
  [[nodiscard]] Value squash(Value x) const { return apply(x, "activation", Op::kTanh); }

  /// The layer as an op whose gates come in this `order`, with the candidate last.
  [[nodiscard]] std::optional<Recurrent> composite(Op op, CellWeights weights,
                                                   const Ints& order) const {
    static const std::map<std::string_view, Activation> kKnown{{"sigmoid", Activation::kSigmoid},
                                                               {"tanh", Activation::kTanh},
                                                               {"relu", Activation::kRelu},
                                                               {"softsign", Activation::kSoftsign}};
    const std::string opens =
        is_cudnn(layer_) ? "sigmoid" : activation_name(layer_, "recurrent_activation");
    const std::string squashes = is_cudnn(layer_) ? "tanh" : activation_name(layer_, "activation");
    const bool is_hard = opens == "hard_sigmoid";
    if (!(is_hard || kKnown.contains(opens)) || !kKnown.contains(squashes)) return std::nullopt;

    // The slope and the offset of a hard sigmoid go into the weights.
    const auto arranged = [&](Value columns, double offset = 0) {
      if (!columns) columns = b_.full(weights.state.dtype(), {weights.state.dim(1)}, 0);
      Values blocks;
      for (const int64_t gate : order) {
        Value block = gate_of(b_, columns, std::ssize(order), gate);
        if (is_hard && gate != order.back()) block = block * hard_sigmoid_slope(layer_.version());
        blocks.push_back(is_hard && gate != order.back() && offset != 0 ? block + offset : block);
      }
      return b_.unsqueeze(b_.move_axis(b_.concat(blocks, -1), -1, 0), 0);
    };
    Recurrent layer{
        .op = op,
        .input_weights = arranged(weights.input),
        .state_weights = arranged(weights.state),
        .bias = b_.concat({arranged(weights.input_bias, 0.5), arranged(weights.state_bias)}, 1),
        .activations = {is_hard ? Activation::kUnitClamp : kKnown.at(opens), kKnown.at(squashes)}};
    if (op == Op::kLstm) {
      layer.activations.push_back(kKnown.at(squashes));
      layer.peepholes = b_.scalar(weights.state.dtype(), 0);
    }
    return layer;
  }

 private:
  [[nodiscard]] Value apply(Value x, std::string_view key, Op of_cudnn) const {
    return is_cudnn(layer_) ? b_.apply(of_cudnn, x) : activate(b_, x, layer_, key);
  }

  Builder& b_;
  const LayerCall& layer_;
};

/// With so many states, and all but its step.
Cell dense_cell(Builder& b, Value sequence, const CellWeights& weights, size_t states) {
  return {Types(states, {sequence.dtype(), {sequence.dim(1), weights.state.dim(0)}}),
          with_bias(b.matmul(sequence, weights.input), weights.input_bias)};
}

Cell simple_cell(Builder& b, const LayerCall& layer, Value sequence) {
  const CellWeights weights = read_cell_weights(b, layer, sequence, 1);
  Cell cell = dense_cell(b, sequence, weights, 1);
  cell.step = [&b, weights, activations = Activations(b, layer)](Value fed, const Values& states) {
    return Values{activations.squash(fed + b.matmul(states[0], weights.state))};
  };
  return cell;
}

Cell gru_cell(Builder& b, const LayerCall& layer, Value sequence) {
  const bool resets_after = layer.flag("reset_after", is_cudnn(layer));
  const CellWeights weights = read_cell_weights(b, layer, sequence, 3, resets_after);
  require(resets_after || !weights.state_bias, "it has cuDNN's weights, but not reset_after");
  const Activations activations(b, layer);
  Cell cell = dense_cell(b, sequence, weights, 1);
  cell.step = [=, &b](Value fed, const Values& states) {
    const Value h = states[0];
    const Value recurred = with_bias(b.matmul(h, weights.state), weights.state_bias);
    const auto gate = [&](Value sums, int64_t index) { return gate_of(b, sums, 3, index); };
    const Value update = activations.open(gate(fed, 0) + gate(recurred, 0));
    const Value reset = activations.open(gate(fed, 1) + gate(recurred, 1));
    const Value kept =
        resets_after ? reset * gate(recurred, 2) : b.matmul(reset * h, gate(weights.state, 2));
    return Values{update * h + (1 - update) * activations.squash(gate(fed, 2) + kept)};
  };
  cell.composite = activations.composite(Op::kGru, weights, {0, 1, 2});
  if (cell.composite) cell.composite->resets_product = resets_after;
  return cell;
}

/// The output and the cell, from `sums` that have the gates along `axis`.
Values lstm_states(Builder& b, const Activations& activations, Value sums, Value old_cell,
                   int64_t axis) {
  const auto gate = [&](int64_t index) { return gate_of(b, sums, 4, index, axis); };
  const Value kept = activations.open(gate(1)) * old_cell;
  const Value input = activations.open(gate(0));
  const Value cell = kept + input * activations.squash(gate(2));
  const Value output = activations.open(gate(3));
  return {output * activations.squash(cell), cell};
}

Cell lstm_cell(Builder& b, const LayerCall& layer, Value sequence) {
  const CellWeights weights = read_cell_weights(b, layer, sequence, 4);
  const Activations activations(b, layer);
  Cell cell = dense_cell(b, sequence, weights, 2);
  cell.step = [=, &b](Value fed, const Values& states) {
    const Value sums = fed + with_bias(b.matmul(states[0], weights.state), weights.state_bias);
    return lstm_states(b, activations, sums, states[1], -1);
  };
  cell.composite = activations.composite(Op::kLstm, weights, {0, 3, 1, 2});
  return cell;
}

template <int64_t kAxes>
Cell convolutional_cell(Builder& b, const LayerCall& layer, Value sequence) {
  const ImageLayout layout(b, layer);
  const Dims leading{sequence.dim(0), sequence.dim(1)};
  const Value images = layout.enter(b.reshape_axes(sequence, 0, 2, {product(leading)}), kAxes);
  const Ints sizes = layer.for_each_axis("kernel_size", kAxes);
  const Dim filters = layer.count("filters");
  const Value kernel = layer.next_weight(chain(to_dims(sizes), {images.dim(-1), filters * 4}));
  const Value state_kernel = layer.next_weight(chain(to_dims(sizes), {filters, filters * 4}));
  const Value bias = layer.flag("use_bias", true) ? layer.next_weight({filters * 4}) : Value();
  const Value fed = layout.leave(with_bias(convolve(b, layer, images, kernel), bias));

  const int64_t channels = layout.is_channels_first() ? 1 : kAxes + 1;
  Type state{fed.dtype(), chain({leading[1]}, part(fed.shape(), 1, fed.rank()))};
  state.shape[channels] = filters;
  Window window;
  for (const int64_t size : sizes) window.push_back({.kernel = size});
  const auto step = [=, &b, activations = Activations(b, layer)](Value row, const Values& states) {
    const Value h = layout.enter(states[0]);
    const Value recurred =
        layout.leave(conv_in_window(b, h, state_kernel, same_padded(window, spatial_sizes(h))));
    return lstm_states(b, activations, row + recurred, states[1], channels);
  };
  return {{state, state}, b.reshape_axes(fed, 0, 1, leading), step};
}

using CellReader = Cell (*)(Builder& b, const LayerCall& layer, Value sequence);

const std::map<std::string_view, CellReader>& cell_readers() {
  static const std::map<std::string_view, CellReader> kReaders{
      {"SimpleRNN", simple_cell},
      {"SimpleRNNCell", simple_cell},
      {"GRU", gru_cell},
      {"GRUCell", gru_cell},
      {"CuDNNGRU", gru_cell},
      {"LSTM", lstm_cell},
      {"LSTMCell", lstm_cell},
      {"CuDNNLSTM", lstm_cell},
      {"ConvLSTM1D", convolutional_cell<1>},
      {"ConvLSTM2D", convolutional_cell<2>},
      {"ConvLSTM3D", convolutional_cell<3>}};
  return kReaders;
}

}  // namespace

bool is_single_cell(const Layer& layer) {
  return !layer.is_custom && cell_readers().contains(layer.class_name);
}

Cell read_cell(Builder& b, const LayerCall& layer, Value sequence) {
  return cell_readers().at(layer.stored().class_name)(b, layer,
                                                      b.cast(sequence, layer.compute_dtype()));
}

}  // namespace tensorferry::keras

#pragma once

#include "import/tf/source_node.h"

namespace tensorferry::tf {

/// The sizes of a stack of cuDNN's recurrent layers, and how their parameters lie in one vector.
///
/// There is a cell for each layer and direction. First come the matrices of each cell: one for each
/// gate of the input, the same of the state, and any projection. Then come each cell's biases, in
/// the same order. The gates are input, forget, candidate and output in an LSTM, and reset, update
/// and candidate in a GRU.
struct CudnnStack {
  /// From the attributes of any of cuDNN's ops. The sizes are still to be given.
  explicit CudnnStack(const SourceNode& node);

  /// "lstm", "gru", "rnn_tanh" or "rnn_relu".
  std::string mode;
  int64_t gates;
  int64_t directions;
  /// The size of a projected output, or 0.
  int64_t projection;
  int64_t layers = 0;
  Dim units;
  Dim features;

  /// Refuses a number of layers that is not known, or is beyond reason.
  void set_sizes(Dim layer_count, Dim unit_count, Dim feature_count);

  [[nodiscard]] int64_t cells() const { return layers * directions; }
  [[nodiscard]] Dim output_size() const { return projection > 0 ? projection : units; }
  /// Of each matrix, which has a row for each result, and then of each bias.
  [[nodiscard]] std::vector<Dims> parameter_shapes() const;
  [[nodiscard]] Dim parameter_count() const;
  /// The vector, cut into those.
  [[nodiscard]] Values split(Builder& b, Value parameters) const;
};

}  // namespace tensorferry::tf

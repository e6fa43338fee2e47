#pragma once

#include "ir/graph.h"

namespace tensorferry {

enum class WeightFormat {
  kFloat16,
  /// Symmetric, with a scale for each output channel.
  kInt8,
};

/// Stores the float32 weights of convolutions, matrix products, recurrent layers and embeddings in
/// fewer bits. Those that the format would ruin stay as they are, and `notes` says so.
Graph shrink_weights(const Graph& graph, WeightFormat format, std::vector<std::string>& notes);

}  // namespace tensorferry

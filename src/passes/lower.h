// The order of the passes.
#pragma once

#include "ir/target.h"
#include "passes/weights/shrink_weights.h"

namespace tensorferry {

struct Lowering {
  bool optimize = true;
  bool assume_finite = false;
  /// Whether no loop may remain.
  bool unroll = false;
  /// None if the weights are to stay exact.
  std::optional<WeightFormat> weights;
  /// Whether no shape may depend on data.
  bool needs_early_shapes = false;
  bool narrows_integers = false;
  /// Whether the graph has been through `prepare_for_integers`, and so is optimized.
  bool is_quantized = false;
};

/// Raises and fuses. Without a target, every composite is raised.
Graph optimize(Graph graph, bool assume_finite, const Target* target = nullptr);

/// From an imported graph to the floats that are calibrated and quantized.
Graph prepare_for_integers(Graph graph, const Target& target);

/// All the way from an imported graph to one that the target can write. What the user should know
/// is added to `notes`. Throws ConversionError.
Graph lower(Graph graph, const Target& target, const Lowering& how,
            std::vector<std::string>& notes);

}  // namespace tensorferry

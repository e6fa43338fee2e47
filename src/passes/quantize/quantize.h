// Post-training quantization. Python finds the numbers, by running the graphs of probes.h.
#pragma once

#include "ir/families/quantization.h"
#include "ir/target.h"
#include "passes/quantize/calibration.h"

namespace tensorferry::quantizer {

/// Makes floats of quantized weights, so that scales can be folded into them, and int8 of uint8.
Graph standardize(const Graph& graph);

/// Respells an optimized graph, so that each node is one of the target's integer kernels if it can.
Graph spell_for_kernels(Graph graph, const Target& target);

struct QuantizedGraph {
  Graph graph;
  /// By name, for the endpoints that have become integers.
  std::map<std::string, Quantization> inputs;
  std::map<std::string, Quantization> outputs;
};

/// Puts each such node between dequantize and quantize. Throws UsageError if the calibration does
/// not fit the graph.
QuantizedGraph quantize_graph(const Graph& graph, const Target& target, const Scheme& scheme);

}  // namespace tensorferry::quantizer

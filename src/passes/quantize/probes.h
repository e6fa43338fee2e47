#pragma once

#include "passes/quantize/placement.h"

// Float graphs that calibration runs. Those with inputs have the model's first, and its outputs.
namespace tensorferry::quantizer {

/// Also gives "activation/I" for each activation, and "layer/I", the input of each layer.
Graph observer(const Graph& graph, const Placement& placement);

/// Rounds only the activations that it is asked to. Its further inputs are "rounds", with a bool
/// for each activation, and "grid/I": the step, the lowest and the highest value, in three rows
/// with a number for each channel if the activation is in a group, and else with one.
Graph simulator(const Graph& graph, const Placement& placement);

/// Gives "weights/I" for each layer.
Graph weight_holder(const Graph& graph, const Placement& placement);

/// In front of each of those names, to set it apart from the model's.
constexpr std::string_view kProbePrefix = "tensorferry/";

}  // namespace tensorferry::quantizer

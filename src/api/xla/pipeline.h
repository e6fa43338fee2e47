#pragma once

#include <string>
#include <string_view>

#include "tensorferry/tensorferry.h"

// The XLA target patches a TensorFlow model, where the others translate it.
namespace tensorferry {

inline constexpr std::string_view kXlaTarget = "xla";

/// Writes a SavedModel. What XLA cannot compile is left as it is, and noted, since a model may run
/// that outside its compiled functions.
Report convert_for_xla(const std::string& model, const std::string& output, const Options& options);

/// Here, what XLA cannot compile is an obstacle.
Report check_for_xla(const std::string& model, const Options& options);

/// Patches a serialized GraphDef with its functions. `risks` gets the nodes that XLA may still get
/// wrong. Throws FileError.
std::string patch_graph_def(std::string_view graph_def, std::vector<Obstacle>& risks);

}  // namespace tensorferry

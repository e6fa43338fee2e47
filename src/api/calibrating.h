#pragma once

#include <optional>
#include <string>

#include "tensorferry/tensorferry.h"

// What the Python package needs in order to calibrate a model.
namespace tensorferry {

/// Throws what a conversion to `output` would, whatever the ranges, so that no time is spent on
/// finding those. Gives the options with their target named, and without ranges. `data` is
/// the path of the samples, if they have one.
Options require_quantizable(const std::string& model, const std::optional<std::string>& output,
                            const std::string& data, Options options);

/// Writes the graphs of passes/quantize/probes.h into `folder` as ONNX, and gives JSON that says
/// what is in them.
std::string write_probes(const std::string& model, const Options& options,
                         const std::string& folder);

}  // namespace tensorferry

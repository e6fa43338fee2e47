#pragma once

#include <optional>

#include "ir/target.h"
#include "passes/quantize/calibration.h"
#include "tensorferry/tensorferry.h"

namespace tensorferry {

/// What --quantize and --io ask of the named target, without a calibration. None if they are not
/// given. Throws UsageError.
std::optional<quantizer::Scheme> quantization_scheme(const Options& options,
                                                     std::string_view target);

/// Of an imported graph. It tells the report what the endpoints stand for, and what stays float.
Graph quantized(Graph graph, const Target& target, quantizer::Scheme scheme, Report& report);

/// Reads what python/tensorferry/_quantize/calibration.py writes. Throws FileError.
quantizer::Calibration read_calibration(const std::string& path);

}  // namespace tensorferry

#pragma once

#include "import/stablehlo/program.h"
#include "shape/shape_spec.h"

namespace tensorferry::stablehlo {

struct InputSizes {
  /// No value for an unknown rank.
  std::optional<SizeSpecs> sizes;
  Ints least;
};

/// For each argument of a function, what its type and the function's shape assertions say about its
/// sizes: which are one size, which are multiples, and their bounds. The symbols have the names
/// that the exporter gave them.
std::vector<InputSizes> input_sizes(const Program& program, const mlir::StoredFunction& function);

}  // namespace tensorferry::stablehlo

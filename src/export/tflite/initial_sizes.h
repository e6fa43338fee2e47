#pragma once

#include <unordered_map>

#include "ir/graph.h"

// A TFLite tensor has a size even along an axis that can be resized.
namespace tensorferry::tflite {

using SymbolValues = std::unordered_map<const Atom*, int64_t>;

/// Small values for the symbols at which no tensor is empty, so that the model can be allocated
/// before it is resized. Those that are left out are as near to 1 as they may be.
SymbolValues initial_sizes(const Graph& graph);

/// At least 1.
int64_t initial_size(Dim size, const SymbolValues& values);

}  // namespace tensorferry::tflite

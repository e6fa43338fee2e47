#include "export/tflite/initial_sizes.h"

#include <algorithm>

#include "support/errors.h"

namespace tensorferry::tflite {
namespace {

constexpr int64_t kLargestTried = 512;

int64_t evaluate(Dim size, const SymbolValues& values) {
  const auto value_of = [&](const Atom& symbol) {
    const auto found = values.find(&symbol);
    return std::clamp(found == values.end() ? 1 : found->second, symbol.bounds.lower,
                      symbol.bounds.upper);
  };
  try {
    return size.evaluate(value_of);
  } catch (const Refusal&) {
    return 0;  // It divides by zero at these values.
  }
}

/// Doubles the symbols of `size` until it is positive, if that helps.
void make_positive(Dim size, SymbolValues& values) {
  if (size.is_constant() || evaluate(size, values) > 0) return;
  SymbolValues tried;
  for (const Atom* symbol : size.symbols()) {
    if (const auto found = values.find(symbol); found != values.end()) tried.insert(*found);
  }
  for (int64_t least = 2; least <= kLargestTried; least *= 2) {
    for (const Atom* symbol : size.symbols()) tried[symbol] = std::max(tried[symbol], least);
    if (evaluate(size, tried) > 0) {
      for (const auto& [symbol, value] : tried) values[symbol] = value;
      return;
    }
  }
}

}  // namespace

SymbolValues initial_sizes(const Graph& graph) {
  SymbolValues values;
  for_each_node(graph.main, [&](const Node& node) {
    for (const Type& type : node.types) {
      for (const Dim size : type.shape) make_positive(size, values);
    }
  });
  return values;
}

int64_t initial_size(Dim size, const SymbolValues& values) {
  return std::clamp<int64_t>(evaluate(size, values), 1, std::numeric_limits<int32_t>::max());
}

}  // namespace tensorferry::tflite

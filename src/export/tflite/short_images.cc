#include "export/tflite/short_images.h"

#include <algorithm>
#include <map>

#include "ir/axes.h"
#include "ir/families/spatial.h"

namespace tensorferry::tflite {
namespace {

constexpr int64_t kLargestSize = std::numeric_limits<int32_t>::max();

/// Whether `size` never shrinks as its symbols grow.
bool is_rising(Dim size) {
  return std::ranges::all_of(size.terms(), [](const Term& term) {
    const Atom& atom = *term.factors.front();
    if (term.coefficient < 0 || term.factors.size() > 1) return false;
    if (atom.kind == Atom::Kind::kFloorDiv) {
      return is_rising(atom.left) && atom.right.is_constant() && always_lt(0, atom.right);
    }
    return atom.kind != Atom::Kind::kBroadcast && is_rising(atom.left) && is_rising(atom.right);
  });
}

/// The value of its only symbol from which on `positions` is positive, if there is such a value.
std::optional<int64_t> threshold_of(Dim positions) {
  if (positions.symbols().size() != 1 || !is_rising(positions)) return std::nullopt;
  const Bounds bounds = positions.symbols().front()->bounds;
  if (bounds.lower < 0) return std::nullopt;
  int64_t low = bounds.lower;
  int64_t high = std::min(bounds.upper, kLargestSize);
  while (low < high) {
    const int64_t middle = low + (high - low) / 2;
    if (positions.evaluate([&](const Atom& /*symbol*/) { return middle; }) > 0) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

bool slides_window(const Node& node) {
  return node.op == Op::kConv || node.op == Op::kMaxPool || node.op == Op::kAvgPool;
}

/// The numbers of positions that can be 0 for an image that is not empty.
Dims positions_that_may_vanish(const Node& node) {
  if (!slides_window(node)) return {};
  Dims found;
  const Window& window = window_of(node);
  for (size_t i = 0; i < window.size(); ++i) {
    const Dim positions = node.type().shape[i + 1];
    const bool keeps_one = window[i].is_padded() || window[i].extent() == 1;
    if (keeps_one || always_lt(0, positions) || threshold_of(positions).value_or(2) <= 1) continue;
    found.push_back(positions);
  }
  return found;
}

/// The sizes that a mean runs over, and that can be 0.
Dims terms_that_may_vanish(const Node& node) {
  if (node.op != Op::kReduceMean) return {};
  Dims sizes = pick(node.input(0).shape(), node.as<AxesAttrs>().axes);
  std::erase_if(sizes, [](Dim size) { return always_lt(0, size); });
  return sizes;
}

}  // namespace

bool can_overhang(const Node& node) { return !positions_that_may_vanish(node).empty(); }

bool can_slide_over_nothing(const Region& region) {
  bool can = false;
  for_each_node(region, [&](const Node& node) {
    const bool slides =
        slides_window(node) || node.op == Op::kConvTranspose || node.op == Op::kResize;
    can = can || (slides && !always_lt(0, node.type().shape.front()));
  });
  return can;
}

bool SizeDemand::is_met_by_axis(Value images, int64_t axis) const {
  return symbol != nullptr && images.dim(axis).as_atom() == symbol &&
         images.dtype() == DType::kF32 && images.dim(0) == batch && always_lt(0, images.dim(-1));
}

std::vector<SizeDemand> size_demands_in(const Region& region) {
  std::vector<SizeDemand> demands;
  // Of a chain of windows, only the one that needs the largest image counts.
  std::map<size_t, SizeDemand> most_demanding;  // By symbol.
  for (const Node* node : region.nodes) {
    for (const Dim size : chain(positions_that_may_vanish(*node), terms_that_may_vanish(*node))) {
      const Dim batch = node->type().shape.front();
      const auto threshold = threshold_of(size);
      if (!threshold) {
        demands.push_back({size, batch});
        continue;
      }
      const Atom* symbol = size.symbols().front();
      SizeDemand& most = most_demanding[symbol->id];
      if (*threshold > most.least) most = {size, batch, symbol, *threshold};
    }
  }
  for (const auto& [id, most] : most_demanding) {
    if (most.symbol != nullptr) demands.push_back(most);
  }
  return demands;
}

}  // namespace tensorferry::tflite

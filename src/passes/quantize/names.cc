#include "passes/quantize/names.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "support/crc32c.h"
#include "support/text.h"

namespace tensorferry::quantizer {
namespace {

/// Of each value: the ops that lead to it inside its source node. Sizes do not count.
ValueMap<uint32_t> digests_of(const Graph& graph) {
  ValueMap<uint32_t> digests;
  for (const Node* node : graph.main.nodes) {
    std::vector<std::string> parts;
    for (const Value x : variable_operands(*node)) {
      const bool is_inside = x.node->origin->name == node->origin->name;
      parts.push_back(is_inside ? std::to_string(digests.get(x)) : x.node->origin->name);
    }
    if (node->is(Trait::kCommutative)) std::ranges::sort(parts);
    parts.emplace_back(name_of(node->op));
    if (node->op == Op::kSlice) parts.push_back(to_string(node->as<SliceAttrs>().start));
    const bool relabels = node->op == Op::kReshape || node->op == Op::kAssume;
    const bool is_passed_on = relabels && digests.find(node->input(0)) != nullptr &&
                              node->input(0).node->origin->name == node->origin->name;
    for (const Value result : node->results()) {
      digests[result] = is_passed_on ? digests.get(node->input(0)) : crc32c(join(parts));
    }
  }
  return digests;
}

/// `digest` is asked only about items that share their name.
template <typename Item, typename Digest>
void make_unique_names(std::vector<Item>& items, Digest digest) {
  std::unordered_map<std::string, int> counts;
  for (const Item& item : items) ++counts[item.name];
  std::unordered_map<std::string, int> taken;
  for (Item& item : items) {
    if (counts[item.name] > 1) item.name += fmt::format("#{:08x}", digest(item));
    const std::string stem = item.name;
    while (!taken.try_emplace(item.name, 1).second) {
      item.name = fmt::format("{}#{}", stem, ++taken[stem]);
    }
  }
}

}  // namespace

void give_names(const Graph& graph, Placement& placement) {
  const ValueMap<uint32_t> digests = digests_of(graph);
  make_unique_names(placement.layers, [&](const Layer& each) { return digests.get({each.node}); });
  make_unique_names(placement.activations,
                    [&](const Activation& each) { return digests.get(each.first); });
}

}  // namespace tensorferry::quantizer

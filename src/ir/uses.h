#pragma once

#include "ir/value_map.h"

namespace tensorferry {

using UseCounts = ValueMap<int>;

/// How often each value is an operand or a result, in the region and those inside it.
inline UseCounts count_uses(const Region& outermost) {
  UseCounts uses;
  for (const Value result : outermost.results) ++uses[result];
  for_each_node(outermost, [&](const Node& node) {
    for (const Value input : node.inputs) ++uses[input];
    for (const Region& region : node.regions) {
      for (const Value result : region.results) ++uses[result];
    }
  });
  return uses;
}

}  // namespace tensorferry

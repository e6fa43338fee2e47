#pragma once

#include "api/xla/needed.h"
#include "formats/tf/edit.h"
#include "import/tf/lifting/survey.h"
#include "support/errors.h"

namespace tensorferry {

/// What there is to say about one node.
struct Finding {
  enum class Kind {
    kRewritten,
    kRefused,          // XLA cannot compile it.
    kAtRisk,           // XLA may get it wrong if a size is bounded.
    kNeedsFixedSizes,  // XLA cannot compile it if a size is bounded.
    kMayRefuse,        // XLA fails on it for some shapes.
    kDeviates,         // XLA's result differs for some operands.
    kRecompiles,       // XLA compiles it anew for each value of an input.
    kUnchecked,
  };
  Kind kind;
  const tf::NodeDef* node;
  std::string reason;
  std::string advice;
};

struct XlaPatch {
  tf::GraphEdit edit;
  std::vector<Finding> findings;
  /// The nodes that the main graph's outputs need after the edit, in functions too.
  NodeSet needed;
};

/// Replaces each node that XLA refuses or gets wrong, wherever in the graph or its functions.
XlaPatch patch_for_xla(const tf::GraphDef& graph, const tf::Sightings& sightings,
                       const GraphEnds& ends);

}  // namespace tensorferry

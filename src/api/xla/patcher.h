#pragma once

#include "formats/tf/edit.h"
#include "import/tf/lifting/survey.h"
#include "support/errors.h"

namespace tensorferry {

/// What there is to say about one node.
struct Finding {
  enum class Kind {
    kRewritten,
    kRefused,     // XLA cannot compile it.
    kAtRisk,      // XLA fails on it if a size is bounded.
    kRecompiles,  // XLA compiles it anew for each value of an input.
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
  std::set<const tf::NodeDef*> needed;
};

/// Replaces each node that XLA refuses or gets wrong, wherever in the graph or its functions.
/// `inputs` and `outputs` are the main graph's tensors that callers feed and fetch.
XlaPatch patch_for_xla(const tf::GraphDef& graph, const tf::Sightings& sightings,
                       const std::vector<std::string>& inputs,
                       const std::vector<std::string>& outputs);

}  // namespace tensorferry

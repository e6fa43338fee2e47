#pragma once

#include <map>
#include <string>
#include <vector>

#include "formats/common/weights_manifest.h"
#include "formats/tf/graph_def.h"

namespace tensorferry::tfjs {

/// A model's weights, by the names of the constants that they belong to.
class Weights {
 public:
  explicit Weights(const std::vector<ManifestWeight>& weights);

  /// Gives each Const its value. Throws Damage.
  void fill(std::vector<tf::NodeDef>& nodes) const;

 private:
  std::map<std::string, ManifestWeight> weights_;
};

}  // namespace tensorferry::tfjs

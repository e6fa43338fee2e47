#pragma once

#include <set>
#include <unordered_map>

#include "import/tf/import.h"

// What an import finds out about single nodes, which the file itself does not say.
namespace tensorferry::tf {

/// What it takes to know a tensor's elements, from least to most.
enum class Dependence { kShapes, kSmallInput, kData };

/// What held each time that the import came to a node.
struct Sighting {
  /// For each operand.
  std::vector<PartialShape> shapes;
  std::vector<Dependence> dependences;
  /// The names of the sizes of its operands that the user has bounded or that depend on data.
  std::set<std::string> bounded_sizes;
  /// Whether its first operand and first result, at their bounds, differ in size.
  bool bounds_differ = false;
};

/// Lacks the nodes that the outputs do not need, and those behind an op that does not convert.
using Sightings = std::unordered_map<const NodeDef*, Sighting>;

/// As `import_model`, and adds to `sightings`.
Imported survey_model(const Model& model, const Options& options, Sightings& sightings);

}  // namespace tensorferry::tf

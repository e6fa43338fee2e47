#pragma once

#include "formats/tf/model.h"
#include "import/tf/plan.h"
#include "ir/graph.h"
#include "tensorferry/tensorferry.h"

namespace tensorferry::tf {

struct Imported {
  /// Whole only if the report has no obstacles.
  Graph graph;
  Report report;
  Plan plan;
};

/// Throws UsageError for options that do not fit the model.
Imported import_model(const Model& model, const Options& options);

}  // namespace tensorferry::tf

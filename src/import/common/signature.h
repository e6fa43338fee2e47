#pragma once

#include "import/common/cuts.h"
#include "import/common/destination.h"
#include "import/common/source.h"

namespace tensorferry {

/// One signature of a model.
struct Imported {
  /// Whole only if the report has no obstacles.
  Graph graph;
  Report report;
  Plan plan;
  Cuts cuts;
};

/// Imports the signature that `options` choose, until its inputs, ranks and state have settled.
/// Throws UsageError for options that do not fit the model.
///
/// Its state is what it changes and later depends on. With `shared`, it is all that it changes and
/// what it reads of that which other signatures have added there, and it adds its own.
Imported import_signature(const Source& source, const Options& options,
                          const Destination& destination = {}, StatePlan* shared = nullptr);

}  // namespace tensorferry

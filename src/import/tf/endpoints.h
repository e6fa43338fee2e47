#pragma once

#include "import/tf/plan.h"
#include "import/tf/registry.h"
#include "tensorferry/tensorferry.h"

namespace tensorferry::tf {

/// The inputs and outputs of the chosen signature, or of the bare graph, as --inputs and --outputs
/// change them. Throws UsageError.
Plan plan_endpoints(const Model& model, const Registry& ops, const Options& options);

}  // namespace tensorferry::tf

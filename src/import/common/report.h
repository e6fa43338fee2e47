#pragma once

#include "import/common/destination.h"
#include "import/common/signature.h"
#include "ir/graph.h"
#include "tensorferry/tensorferry.h"

// What completes the report of an imported signature.
namespace tensorferry {

Endpoint describe_endpoint(const std::string& name, const Type& type);

/// Tells the obstacles that have no advice of their own where to cut the model. Each cut is tried
/// first, and only those are named that leave no obstacle but the ones with other advice.
void advise_cuts(Imported& imported, const Source& source, const Options& options,
                 const Destination& destination);

/// Lists the variables that carry over from call to call, as the destination holds them.
/// Those that stay inside its file leave the report's inputs and outputs.
void describe_state(Imported& imported, const Options& options, const Destination& destination);

/// Applies --rename-inputs and --rename-outputs to the report, and to the graph if it is whole.
/// Throws UsageError.
void rename_endpoints(Graph& graph, Report& report, const Options& options);

}  // namespace tensorferry

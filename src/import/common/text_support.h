#pragma once

#include "import/common/signature.h"

namespace tensorferry {

/// Adds to the plan the source nodes whose work on text the destination cannot do. Whether any of
/// them was new.
bool withhold_text_nodes(Plan& plan, const Graph& graph, const Options& options,
                         const Destination& destination);

/// Advises --allow-extensions, if the whole model converts with it.
void advise_extensions(Imported& imported, const Source& source, const Options& options,
                       const Destination& destination);

}  // namespace tensorferry

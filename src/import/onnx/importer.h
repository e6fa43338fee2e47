#pragma once

#include "import/common/import.h"
#include "import/onnx/graph_index.h"

namespace tensorferry::onnx {

/// Runs the nodes that the plan's outputs need, and inlines the functions that they call.
Operands run_model(const StoredModel& model, GraphIndexes& indexes, Import& import,
                   const Plan& plan);

}  // namespace tensorferry::onnx

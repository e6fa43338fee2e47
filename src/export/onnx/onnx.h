#pragma once

#include <memory>

#include "formats/onnx/model.h"
#include "ir/target.h"

namespace tensorferry::onnx {

/// Standard ops of one opset, for the dtypes that ONNX Runtime's CPU provider runs.
/// Throws UsageError for an opset that we do not write.
std::unique_ptr<Target> make_target(int opset);

/// `graph` must be legal for that target. What the user should know is added to `notes`.
Model export_graph(const Graph& graph, int opset, std::vector<std::string>& notes);

}  // namespace tensorferry::onnx

#pragma once

#include "ir/graph.h"
#include "tensorferry/tensorferry.h"

namespace tensorferry::onnx {

/// The first that splits and joins strings.
inline constexpr int kOpsetForText = 20;

inline constexpr std::string_view kExtensionsDomain = "ai.onnx.contrib";
inline constexpr std::string_view kExtensionsNote =
    "the file needs onnxruntime-extensions: register its library with the session's options, as in "
    "options.register_custom_ops_library(onnxruntime_extensions.get_library_path())";

/// Raises the default opset if the graph needs that. Any other is the user's choice, and stays.
void raise_opset_for_text(const Graph& graph, Options& options, std::vector<std::string>& notes);

}  // namespace tensorferry::onnx

#pragma once

#include <memory>

#include "export/common/profile.h"
#include "formats/common/metadata.h"
#include "formats/onnx/model.h"
#include "ir/target.h"
#include "tensorferry/tensorferry.h"

namespace tensorferry::onnx {

/// Standard ops of one opset, for the dtypes that ONNX Runtime's CPU provider runs.
/// Throws UsageError for an opset that we do not write.
std::unique_ptr<Target> make_target(const Options& options);

/// The runtimes that read the format, its own first.
std::vector<const tensorferry::Profile*> profiles();

/// `graph` must be legal for that target. What the user should know is added to `notes`.
Model export_graph(const Graph& graph, const Options& options, std::vector<std::string>& notes);

/// As metadata_props. What is not UTF-8 is written in base64, and its key then ends in ";base64".
void add_metadata(Model& model, const Metadata& metadata, std::vector<std::string>& notes);

}  // namespace tensorferry::onnx

#pragma once

#include "export/onnx/profile.h"
#include "formats/onnx/model.h"
#include "ir/graph.h"

namespace tensorferry::onnx {

/// Holds each node of `model` to the profile's kernels, since the legalizer asks only about the
/// main one of those that a rule writes. Throws ConversionError, with the nodes of `source`.
void check_kernels(const Model& model, const Graph& source, const Profile& profile);

}  // namespace tensorferry::onnx

#pragma once

#include "export/onnx/emitter.h"

namespace tensorferry::onnx {

/// Those that ScatterND and ScatterElements have in common.
Attributes scatter_attributes(const Node& node);

}  // namespace tensorferry::onnx

#pragma once

#include <functional>
#include <memory>

#include "export/onnx/rules.h"

namespace tensorferry::onnx::opencv {

void change_elementwise_rules(Rules& rules);
void change_tensor_rules(Rules& rules);

/// A cast between integers that wraps round, where OpenCV's own saturates.
Name wrapping_cast(Emitter& e, const Name& x, DType from, DType to);

/// Keeps branches and loops from overwriting values that are still needed.
void keep_buffers_apart(GraphProto& main, const std::function<Name()>& new_name);

std::unique_ptr<Emitter> make_emitter(const Graph& graph, int opset, const Rules& rules);

}  // namespace tensorferry::onnx::opencv

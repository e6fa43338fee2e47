#pragma once

#include "export/onnx/rules.h"

// How the rules of ONNX change for TVM 0.27, with a file for each family of ops.
namespace tensorferry::onnx::tvm {

void change_elementwise_rules(Rules& rules);
void change_movement_rules(Rules& rules);
void change_reduction_rules(Rules& rules);
void change_window_rules(Rules& rules);

/// The node with its operands brought to the very sizes that it needs of them, or nothing if they
/// have those. TVM takes no two open sizes to be equal, and none to be 1.
Values with_equal_sizes(Builder& b, const Node& node);

/// The node without its constant scalars where TVM would simplify them wrongly, or nothing.
Values without_faulty_scalars(Builder& b, const Node& node);

/// A constant for each tensor that is empty at every size, or nothing. TVM reads a size of 0 as an
/// open one in an input, and as "copy" in a Reshape.
Values without_empty_tensors(Builder& b, const Node& node);

/// Whether two sizes of tensors are equal, given that neither is negative.
inline bool is_same_size(Dim one, Dim other) { return max(one, 0) == max(other, 0); }

/// For an op whose kernel is of no use, so that it is decomposed.
inline bool never(const Node& /*node*/, DType /*dtype*/, int /*opset*/) { return false; }

}  // namespace tensorferry::onnx::tvm

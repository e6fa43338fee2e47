#pragma once

#include "import/onnx/source_node.h"

// The products that plain and quantized ops share.
namespace tensorferry::onnx {

/// NumPy's matmul, which takes vectors too.
Value matrix_product(Builder& b, Value x, Value y);

/// Gemm, with the node's transA, transB, alpha and beta. `addend` may be null.
Value general_product(Builder& b, const SourceNode& node, Value x, Value y, Value addend);

}  // namespace tensorferry::onnx

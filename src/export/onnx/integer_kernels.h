#pragma once

#include "ir/target.h"

namespace tensorferry::onnx {

/// Without VNNI, x86 adds two products of a uint8 and an int8 weight in 16 bits. These fit.
constexpr int kLargestSafeWeight = 64;

/// See Target::integer_form.
IntegerForm integer_form(const Node& node);

/// ONNX Runtime replaces DequantizeLinear, an op and QuantizeLinear with an integer kernel, but
/// only where the three have just the form that it knows. This gives a legal graph that form.
/// None if the graph has nothing to dequantize.
std::optional<Graph> shape_for_integer_kernels(const Graph& graph, bool fast_int8,
                                               std::vector<std::string>& notes);

}  // namespace tensorferry::onnx

#pragma once

#include "export/onnx/rules.h"

// Ways round the faults that several runtimes have in common.
namespace tensorferry::onnx {

/// Has these ops decomposed, though the runtime has kernels for them.
void avoid_kernels(Rules& rules, std::initializer_list<Op> ops);

/// What the common rule of the node's op says, for a profile's rule to fall back on.
bool usually_supports(const Node& node, DType dtype, int opset);
Values usual_form(Builder& b, const Node& node);
Names emit_as_usual(Emitter& e, const Node& node);

/// The nearest product that `x` is an elementwise function of, or null.
const Node* product_before(Value x);

/// For a kernel that makes a number of NaN: its result, with the NaN of its operands put back.
Values restore_nan(Builder& b, const Node& node);

/// The same, except in a convolution's activation, which would then not be fused with it.
Values restore_nan_outside_convolutions(Builder& b, const Node& node);

/// For an Erf with a small absolute error, which is no matter in GELU.
bool is_erf_of_gelu(const Node& node, DType dtype, int opset);

/// Whether a recurrent layer has the usual activations, and no peepholes.
bool is_plain_layer(const Node& node, DType dtype, int opset);

/// For a runtime whose ScatterND takes repeated indices in order.
Names emit_scatter_nd(Emitter& e, const Node& node);

/// For a runtime whose scan outputs are unset or stale after a loop of no turns.
Names emit_loop_if_it_turns(Emitter& e, const Node& node);

/// For a runtime without the ai.onnx.ml domain.
void avoid_label_encoder(Rules& rules);

}  // namespace tensorferry::onnx

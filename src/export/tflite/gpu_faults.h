#pragma once

#include "export/tflite/operator_list.h"
#include "formats/tflite/model.h"
#include "ir/builder.h"
#include "tensorferry/tensorferry.h"

// People hand any TFLite file to LiteRT's GPU back end, so every file avoids the common layers that
// it computes wrongly without a word. On the processor, these forms cost next to nothing.
namespace tensorferry::tflite {

/// The GPU packs the last axis in groups of this many, and computes on the spare lanes too.
constexpr int64_t kGpuLanes = 4;

/// Whether the GPU lays this constant along other axes than those of a result of that rank. Of
/// fewer than four axes, it takes the first for the batch, except in a constant.
bool is_out_of_line(const Ints& constant, int64_t rank);

/// The node in a form that the GPU gets right, or nothing if it has that form.
Values avoid_gpu_faults(Builder& b, const Node& node);

// In gpu_operator_faults.cc.

/// The same for the faults that lie between operators, or in how they read constants.
void avoid_gpu_faults_in_operators(Model& model, const Options& options);

/// Whether the operator is elementwise, and broadcasts two operands.
bool is_binary(Builtin builtin);

/// A constant of float32, int32 or bool as the result of an operator, which the GPU reads like any
/// other computed tensor. It has at least `rank` axes.
Id as_computed(OperatorList& list, Id constant, int64_t rank = 0);

}  // namespace tensorferry::tflite

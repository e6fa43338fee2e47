// What Micro asks of a written model, besides the dtypes and ranks of its kernels.
#include <set>

#include "export/tflite/profiles/micro/parts.h"
#include "ir/axes.h"
#include "support/errors.h"

namespace tensorferry::tflite::micro {
namespace {

int64_t bytes_of_constants(const Model& model) {
  std::set<Id> used;
  for (const Subgraph& subgraph : model.subgraphs) {
    for (const Operator& op : subgraph.operators) used.insert(op.inputs.begin(), op.inputs.end());
  }
  int64_t bytes = 0;
  for (const Id id : used) {
    if (id != kAbsent && model.tensors[id].data) bytes += model.tensors[id].data->byte_size();
  }
  return bytes;
}

}  // namespace

Refusal missing_dtype(DType dtype) {
  return Refusal(fmt::format("TFLite Micro has no {}", name_of(dtype)), advice_on(dtype));
}

void check_operator(const Model& model, const Operator& op) {
  for (const Id id : chain(op.inputs, op.outputs)) {
    if (id == kAbsent || element_count(model.tensors[id].shape) != 0) continue;
    throw Refusal("TFLite Micro takes no empty tensors", "cut it away with --inputs or --outputs");
  }
  if (op.builtin != Builtin::kCast && op.builtin != Builtin::kRelu6) return;
  const TensorInfo& result = model.tensors[op.outputs.front()];
  if (!has_kernel(kMicro, op.builtin, result.dtype)) {
    throw Refusal(fmt::format("TFLite Micro has no CAST to {}", name_of(result.dtype)),
                  advice_on(result.dtype));
  }
  const bool rescales = model.tensors[op.inputs.front()].quantization != result.quantization;
  require(op.builtin != Builtin::kRelu6 || !rescales, "TFLite Micro's RELU6 cannot rescale");
}

void check_model(const Model& model) {
  // Even an endpoint that no operator touches must have memory planned for it.
  ObstacleList obstacles;
  const auto check_endpoints = [&](std::string_view kind, const Ids& ids) {
    for (const Id id : ids) {
      const TensorInfo& tensor = model.tensors[id];
      if ((dtypes(tensor.dtype) & kForeign) != 0)
        obstacles.add(kind, tensor.name, missing_dtype(tensor.dtype));
    }
  };
  check_endpoints("(input)", model.subgraphs.front().inputs);
  check_endpoints("(output)", model.subgraphs.front().outputs);
  obstacles.throw_if_any();
  // It reads weights only from inside the FlatBuffer.
  const int64_t bytes = bytes_of_constants(model);
  require(bytes < kLargestMessage,
          "its weights take {} bytes, and TFLite Micro reads no file over 2 GB", bytes);
}

}  // namespace tensorferry::tflite::micro

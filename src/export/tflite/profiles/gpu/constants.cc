#include <cmath>
#include <unordered_map>

#include "export/tflite/gpu_faults.h"
#include "export/tflite/operator_list.h"
#include "export/tflite/profiles/gpu/parts.h"
#include "export/tflite/small_weights.h"

namespace tensorferry::tflite::gpu {
namespace {

/// A layer widens such weights itself as the model loads, and computes in floats.
bool reads_small_weights(const Model& model, const Operator& op, size_t slot) {
  const auto slots = layer_slots_of(op.builtin);
  if (!slots || slot != slots->weights) return false;
  const TensorInfo& weights = model.tensors[op.inputs[slot]];
  if (weights.data->dtype() == DType::kF16) return true;
  if (op.builtin == Builtin::kConv2d) {
    const Ints& image = model.tensors[op.inputs[0]].shape;
    const Ints& result = model.tensors[op.outputs[0]].shape;
    // With one tap, it becomes a dense layer, and loses its stride.
    const bool is_one_tap = weights.shape[1] * weights.shape[2] == 1;
    const bool is_strided = image[1] != result[1] || image[2] != result[2];
    if (image.back() != weights.shape.back() || (is_one_tap && is_strided)) return false;
  }
  return are_symmetric_bytes(weights, slots->channel_axis);
}

/// Any other operator gets a copy in float32, since a layer may share the weights.
void settle_weights(Model& model, OperatorList& list, Operator& op,
                    std::unordered_map<Id, Id>& widened) {
  for (size_t slot = 0; slot < op.inputs.size(); ++slot) {
    Id& input = op.inputs[slot];
    if (input == kAbsent || !is_small_weights(model.tensors[input])) continue;
    if (reads_small_weights(model, op, slot)) {
      model.tensors[input].quantization.hybrid = model.tensors[input].data->dtype() == DType::kI8;
      continue;
    }
    const auto [entry, is_new] = widened.try_emplace(input);
    if (is_new) {
      entry->second = list.tensor(list.info(input));
      widen(model.tensors[entry->second]);
    }
    input = entry->second;
  }
}

/// An integer becomes the second operand wherever it stood, and passes through a float if alone.
bool is_read_beside(const TensorInfo& constant, bool is_first) {
  if (constant.dtype == DType::kF32) return true;
  if (element_count(constant.shape) > 1) return !is_first;
  return constant.dtype == DType::kI32 && std::fabs(constant.data->reals().front()) <= 0x1p24;
}

/// Whether the operator would not take a constant in this slot, or would misread it.
bool wants_computed(const Model& model, const Operator& op, size_t slot) {
  const auto is_constant = [&](size_t other) {
    return model.tensors[op.inputs[other]].data.has_value();
  };
  if (is_binary(op.builtin)) {
    return is_constant(1 - slot) || !is_read_beside(model.tensors[op.inputs[slot]], slot == 0);
  }
  if (op.builtin == Builtin::kConcatenation || op.builtin == Builtin::kSelect) return false;
  if (op.builtin == Builtin::kGather) return slot == 0 && is_constant(1);
  return op.inputs[slot] == data_of(op);
}

}  // namespace

void place_constants(Model& model) {
  Subgraph& main = model.subgraphs.front();
  OperatorList list(model, main);
  std::unordered_map<Id, Id> widened;
  for (Operator& op : std::exchange(main.operators, {})) {
    settle_weights(model, list, op, widened);
    for (size_t slot = 0; slot < op.inputs.size(); ++slot) {
      Id& input = op.inputs[slot];
      if (input == kAbsent || !model.tensors[input].data) continue;
      const TensorInfo constant = list.info(input);
      if (op.builtin == Builtin::kSelect && slot > 0 && element_count(constant.shape) == 1) {
        input = list.constant(constant.data->reshaped({}));
      } else if ((dtypes(constant.dtype) & (kNarrowNumbers | kBool)) != 0 &&
                 wants_computed(model, op, slot)) {
        input = as_computed(list, input,
                            is_binary(op.builtin) ? std::ssize(list.info(op.outputs[0]).shape) : 4);
      }
    }
    list.add(std::move(op));
  }
}

}  // namespace tensorferry::tflite::gpu

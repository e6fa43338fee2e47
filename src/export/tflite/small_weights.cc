#include "export/tflite/small_weights.h"

#include "ir/axes.h"

namespace tensorferry::tflite {
namespace {

using enum Builtin;

/// Whether the operator has a kernel that takes floats together with these weights.
bool has_hybrid_kernel(const Operator& op, const Model& model) {
  if (!layer_slots_of(op.builtin) && op.builtin != kBatchMatMul) return false;
  const TensorInfo& weights = model.tensors[op.inputs[1]];
  if (!is_small_weights(weights) || !weights.quantization.hybrid) return false;
  if (op.builtin == kBatchMatMul) {
    return !weights.quantization.is_per_axis() && are_symmetric_bytes(weights, 0);
  }
  const bool is_grouped =
      op.builtin == kConv2d && model.tensors[op.inputs[0]].shape.back() != weights.shape.back();
  return !is_grouped && are_symmetric_bytes(weights, layer_slots_of(op.builtin)->channel_axis);
}

void make_hybrid(Operator& op, Model& model, StoredForms& stored) {
  op.inputs[1] = stored.of(op.inputs[1]);
  TensorInfo& weights = model.tensors[op.inputs[1]];
  if (op.builtin == kDepthwiseConv2d || op.builtin == kTransposeConv) {
    // These kernels read a scale for each channel.
    Quantization& q = weights.quantization;
    q.axis = layer_slots_of(op.builtin).value().channel_axis;
    q.scales.resize(weights.shape[q.axis], double{q.scales.front()});
    q.zero_points.resize(q.scales.size());
  } else if (op.builtin != kConv2d) {
    // Inputs that are rounded with a zero point of their own keep another bit.
    const int slot = op.builtin == kFullyConnected ? int{FullyConnectedSlot::kAsymmetricInputs}
                                                   : int{BatchMatMulSlot::kAsymmetricInputs};
    op.options[slot] = true;
  }
}

bool has_dequantize_kernel(const TensorInfo& weights) {
  const Quantization& q = weights.quantization;
  const DType dtype = weights.data->dtype();
  if (q.is_per_axis()) return are_symmetric_bytes(weights, q.axis);
  return dtype == DType::kF16 || size_of(dtype) == 1 || (dtype == DType::kI16 && is_symmetric(q));
}

void settle(Subgraph& subgraph, Model& model, StoredForms& stored) {
  std::vector<Operator> operators;
  std::map<Id, Id> floats;
  for (Operator& op : subgraph.operators) {
    if (has_hybrid_kernel(op, model)) make_hybrid(op, model, stored);
    for (Id& input : op.inputs) {
      if (input == kAbsent || !is_small_weights(model.tensors[input])) continue;
      TensorInfo weights = model.tensors[input];
      if (!has_dequantize_kernel(weights)) {
        widen(model.tensors[input]);
        continue;
      }
      const auto [entry, is_new] = floats.try_emplace(input, model.tensors.size());
      if (is_new) {
        model.tensors.push_back(
            {weights.name + "/float", DType::kF32, weights.shape, weights.signature});
        operators.push_back({kDequantize, {stored.of(input)}, {entry->second}});
      }
      input = entry->second;
    }
    operators.push_back(std::move(op));
  }
  subgraph.operators = std::move(operators);
}

}  // namespace

Reals reals_of(const TensorInfo& constant) {
  Reals reals = constant.data.value().reals();
  const Quantization& q = constant.quantization;
  if (q.scales.empty()) return reals;
  const Ints& shape = constant.shape;
  const int64_t run = element_count(part(shape, q.axis + 1, std::ssize(shape)));
  for (size_t i = 0; i < reals.size(); ++i) {
    const size_t channel = i / run % q.scales.size();
    reals[i] = (reals[i] - static_cast<double>(q.zero_points[channel])) * q.scales[channel];
  }
  return reals;
}

void widen(TensorInfo& weights) {
  weights.data = Tensor::of_reals(DType::kF32, weights.shape, reals_of(weights));
  weights.quantization = {};
}

std::optional<LayerSlots> layer_slots_of(Builtin builtin) {
  if (builtin == kConv2d || builtin == kFullyConnected) return LayerSlots();
  if (builtin == kDepthwiseConv2d) return LayerSlots{.channel_axis = 3};
  if (builtin == kTransposeConv) return LayerSlots{.data = 2, .bias = 3};
  return std::nullopt;
}

bool are_symmetric_bytes(const TensorInfo& weights, int64_t channel_axis) {
  const Quantization& q = weights.quantization;
  return weights.data && weights.data->dtype() == DType::kI8 && is_symmetric(q) &&
         (!q.is_per_axis() || q.axis == channel_axis);
}

Id StoredForms::of(Id small_weights) {
  const auto [entry, is_new] = known_.try_emplace(small_weights, model_.tensors.size());
  if (is_new) {
    TensorInfo stored = model_.tensors[small_weights];
    stored.dtype = stored.data.value().dtype();
    model_.tensors.push_back(std::move(stored));
  }
  return entry->second;
}

void settle_small_weights(Model& model, StoredForms& stored) {
  for (Subgraph& subgraph : model.subgraphs) settle(subgraph, model, stored);
}

}  // namespace tensorferry::tflite

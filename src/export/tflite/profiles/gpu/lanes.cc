// The spare lanes of a tensor start as zeros, and elementwise kernels compute on them too. A layer
// weighs them by zero, which does not undo the NaN of 0 / 0.
#include <algorithm>
#include <array>
#include <unordered_set>

#include "export/tflite/gpu_faults.h"
#include "export/tflite/operator_list.h"
#include "export/tflite/profiles/gpu/parts.h"

namespace tensorferry::tflite::gpu {
namespace {

bool may_spoil_lanes(const Model& model, const Operator& op) {
  using enum Builtin;
  if (op.builtin == kDiv || op.builtin == kFloorMod) {
    // A number is in every lane, and so is a divisor with one channel that is stretched.
    const TensorInfo& divisor = model.tensors[op.inputs[1]];
    if (divisor.data && element_count(divisor.shape) == 1) return false;
    return divisor.shape.empty() ||
           divisor.shape.back() == model.tensors[op.outputs[0]].shape.back();
  }
  constexpr std::array kUnbounded{kExp, kLog, kPow, kRsqrt, kSqrt};
  return std::ranges::count(kUnbounded, op.builtin) > 0;
}

bool mixes_lanes(Builtin builtin) {
  using enum Builtin;
  constexpr std::array kMixing{kBatchMatMul, kConv2d,    kCumSum,       kFullyConnected,
                               kMean,        kReduceMax, kReduceMin,    kReduceProd,
                               kSoftmax,     kSum,       kTransposeConv};
  return std::ranges::count(kMixing, builtin) > 0;
}

/// PAD writes zeros there, and SLICE copies them.
Id with_clear_lanes(OperatorList& list, Id x) {
  TensorInfo padded = list.info(x);
  const Ints shape = padded.shape;
  const int64_t spare = kGpuLanes - shape.back() % kGpuLanes;
  padded.shape.back() += spare;
  const Id whole = list.tensor(padded);
  const Tensor paddings = Tensor::of_ints(DType::kI32, {4, 2}, {0, 0, 0, 0, 0, 0, 0, spare});
  list.add({Builtin::kPad, {x, list.constant(paddings)}, {whole}});
  const Id clear = list.tensor(list.info(x));
  list.add({Builtin::kSlice, {whole, list.integers(Ints(4, 0)), list.integers(shape)}, {clear}});
  return clear;
}

}  // namespace

void clear_spare_lanes(Model& model) {
  Subgraph& main = model.subgraphs.front();
  OperatorList list(model, main);
  std::unordered_set<Id> spoilt;
  const auto is_spoilt = [&](Id id) { return spoilt.contains(id); };
  for (Operator& op : std::exchange(main.operators, {})) {
    for (Id& input : op.inputs) {
      if (mixes_lanes(op.builtin) && is_spoilt(input)) input = with_clear_lanes(list, input);
    }
    const TensorInfo& result = model.tensors[op.outputs.front()];
    if (result.dtype == DType::kF32 && result.shape.size() == 4 &&
        result.shape.back() % kGpuLanes != 0 &&
        (std::ranges::any_of(op.inputs, is_spoilt) || may_spoil_lanes(model, op))) {
      spoilt.insert(op.outputs.front());
    }
    list.add(std::move(op));
  }
}

}  // namespace tensorferry::tflite::gpu

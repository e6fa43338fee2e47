// A runtime turns a model down if an operator's version is newer than its kernel, where it might
// otherwise ignore an option or misread a tensor. Only the dtypes that we write are covered.
#include <algorithm>

#include "formats/tflite/model.h"

namespace tensorferry::tflite {
namespace {

using enum Builtin;

struct DTypeVersion {
  Builtin builtin;
  DType dtype;
  int32_t version;
};

// clang-format off
constexpr DTypeVersion kDTypeVersions[] = {
    {kAbs, DType::kI32, 5}, {kSign, DType::kI32, 2},
    {kAdd, DType::kI64, 4}, {kSub, DType::kI64, 4}, {kMul, DType::kI64, 5},
    {kCast, DType::kU32, 2}, {kCast, DType::kI8, 3}, {kCast, DType::kU16, 4},
    {kCast, DType::kF16, 5}, {kCast, DType::kF64, 5}, {kCast, DType::kBF16, 7},
    {kDequantize, DType::kF16, 3}, {kQuantize, DType::kI16, 2}, {kRelu, DType::kU8, 2},
    {kGelu, DType::kU8, 2},
    {kEqual, DType::kString, 3}, {kGather, DType::kBool, 3}, {kGatherNd, DType::kBool, 5},
    {kReverse, DType::kBool, 2}, {kStridedSlice, DType::kBool, 3}, {kTranspose, DType::kBool, 3}};

/// The versions that brought kernels for int8 and int16.
struct QuantizedVersions {
  Builtin builtin;
  int32_t int8 = 2;
  int32_t int16 = 1;
};

constexpr QuantizedVersions kQuantizedVersions[] = {
    {kConv2d, 3, 4}, {kDepthwiseConv2d, 3, 5}, {kFullyConnected, 4, 7}, {kTransposeConv},
    {kBatchMatMul, 2, 3}, {kAdd, 2, 3}, {kSub, 2, 5}, {kMul, 2, 4}, {kMinimum, 2, 4},
    {kMaximum, 2, 4}, {kAbs, 2, 3}, {kExp, 2, 2}, {kLog}, {kRsqrt}, {kGelu}, {kRelu, 2, 3},
    {kRelu6, 2, 3}, {kLeakyRelu, 1, 2}, {kLogistic, 2, 3}, {kTanh, 2, 3}, {kSoftmax, 2, 3},
    {kLogSoftmax}, {kMean, 2, 3}, {kSum}, {kReduceMin, 2, 3}, {kReduceMax, 2, 3}, {kArgMin},
    {kArgMax}, {kMaxPool2d, 2, 3}, {kAveragePool2d, 2, 3}, {kResizeBilinear, 2, 4},
    {kResizeNearestNeighbor, 2, 4}, {kTranspose, 2, 5}, {kSlice, 2, 4}, {kStridedSlice},
    {kReverse, 3}, {kPad, 2, 3}, {kPadV2, 2, 3}, {kMirrorPad, 2, 3}, {kTile, 3},
    {kConcatenation, 2, 3}, {kGather, 2, 4}, {kGatherNd, 1, 3}, {kBroadcastTo, 3, 3},
    {kSquaredDifference}, {kDepthToSpace}, {kSpaceToDepth}, {kDequantize, 2, 3}};
// clang-format on

int32_t version_for_dtype(Builtin builtin, DType dtype) {
  const auto* quantized =
      std::ranges::find(kQuantizedVersions, builtin, &QuantizedVersions::builtin);
  if (quantized != std::end(kQuantizedVersions) && (dtype == DType::kI8 || dtype == DType::kI16)) {
    return dtype == DType::kI8 ? quantized->int8 : quantized->int16;
  }
  for (const DTypeVersion& row : kDTypeVersions) {
    if (row.builtin == builtin && row.dtype == dtype) return row.version;
  }
  return 1;
}

bool may_broadcast(const Operator& op, const Model& model) {
  const Ints& sizes = model.tensors[op.inputs[0]].signature;
  return sizes != model.tensors[op.inputs[1]].signature || std::ranges::count(sizes, -1) > 0;
}

int32_t version_for_rank(const Operator& op, const Model& model) {
  const size_t rank = model.tensors[op.outputs.front()].shape.size();
  if (rank <= 4) return 1;
  switch (op.builtin) {
    case kDiv:
      return may_broadcast(op, model) ? 2 : 1;
    case kSub:
    case kMinimum:
    case kMaximum:
      return rank == 5 && may_broadcast(op, model) ? 3 : 1;
    case kPad:
    case kPadV2:
    case kStridedSlice:
      return 4;
    case kTranspose:
      return rank == 5 ? 4 : 6;
    case kSlice:
      return 5;
    default:
      return 1;
  }
}

int32_t version_for_weights(const Operator& op, const Model& model) {
  const TensorInfo& first = model.tensors[op.inputs.front()];
  if (op.builtin == kDequantize) return first.quantization.is_per_axis() ? 5 : 1;
  if (op.inputs.size() < 2) return 1;
  const TensorInfo& weights = model.tensors[op.inputs[1]];
  if (weights.dtype != DType::kI8) return 1;
  if (op.builtin == kTransposeConv) return 2;
  if (first.dtype != DType::kF32) return 1;
  const bool is_per_channel = weights.quantization.is_per_axis();
  switch (op.builtin) {
    case kConv2d:
      return is_per_channel ? 5 : 2;
    case kDepthwiseConv2d:
      return 6;
    case kFullyConnected:
      return is_per_channel ? 12 : 9;
    case kBatchMatMul:
      return 4;
    default:
      return 1;
  }
}

int32_t version_for_settings(const Operator& op, const Model& model) {
  const auto channels = [&](size_t input) { return model.tensors[op.inputs[input]].shape.back(); };
  switch (op.builtin) {
    case kBroadcastTo:
      return 2;
    case kConv2d:
      return channels(0) != channels(1) ? 6 : 1;
    case kDepthwiseConv2d:
      return op.option(DepthwiseConvSlot::kRateX) > 1 || op.option(DepthwiseConvSlot::kRateY) > 1
                 ? 2
                 : 1;
    case kFullyConnected:
      return op.option(FullyConnectedSlot::kKeepsAxes) != 0 ? 5 : 1;
    case kTransposeConv:
      return op.option(TransposeConvSlot::kActivation) != kNoActivation ? 4
             : op.inputs.size() > 3                                     ? 3
                                                                        : 1;
    case kResizeBilinear:
      return op.option(ResizeBilinearSlot::kHalfPixelCenters) != 0 ? 3 : 1;
    case kResizeNearestNeighbor:
      return op.option(ResizeNearestSlot::kAlignsCorners) != 0 ||
                     op.option(ResizeNearestSlot::kHalfPixelCenters) != 0
                 ? 3
                 : 1;
    default:
      return 1;
  }
}

}  // namespace

int32_t Operator::option(int slot) const {
  const auto number = []<typename T>(const T& field) -> int32_t {
    if constexpr (std::is_integral_v<T>) return field;
    return 0;
  };
  return options.contains(slot) ? std::visit(number, options.at(slot)) : 0;
}

int32_t version_of(const Operator& op, const Model& model) {
  if (op.inputs.empty() || op.outputs.empty()) return 1;
  const TensorInfo& first = model.tensors[op.inputs.front()];
  const TensorInfo& result = model.tensors[op.outputs.front()];
  return std::max({version_for_dtype(op.builtin, first.dtype),
                   version_for_dtype(op.builtin, result.dtype), version_for_rank(op, model),
                   version_for_weights(op, model), version_for_settings(op, model)});
}

}  // namespace tensorferry::tflite

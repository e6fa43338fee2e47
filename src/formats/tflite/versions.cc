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
    {kEqual, DType::kString, 3}, {kGather, DType::kBool, 3}, {kGatherNd, DType::kBool, 5},
    {kReverse, DType::kBool, 2}, {kStridedSlice, DType::kBool, 3}, {kTranspose, DType::kBool, 3}};
// clang-format on

int32_t version_for_dtype(Builtin builtin, DType dtype) {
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
  if (model.tensors[op.outputs.front()].shape.size() <= 4) return 1;
  switch (op.builtin) {
    case kDiv:
      return may_broadcast(op, model) ? 2 : 1;
    case kSub:
    case kMinimum:
    case kMaximum:
      return may_broadcast(op, model) ? 3 : 1;
    case kPad:
    case kPadV2:
    case kStridedSlice:
    case kTranspose:
      return 4;
    case kSlice:
      return 5;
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
      return op.option(5) > 1 || op.option(6) > 1 ? 2 : 1;
    case kFullyConnected:
      return op.option(2) != 0 ? 5 : 1;
    case kTransposeConv:
      return op.option(3) != kNoActivation ? 4 : op.inputs.size() > 3 ? 3 : 1;
    case kResizeBilinear:
      return op.option(3) != 0 ? 3 : 1;
    case kResizeNearestNeighbor:
      return op.option(0) != 0 || op.option(1) != 0 ? 3 : 1;
    default:
      return 1;
  }
}

}  // namespace

int32_t Operator::option(size_t slot) const {
  const auto number = []<typename T>(T field) -> int32_t {
    if constexpr (std::is_integral_v<T>) return field;
    return 0;
  };
  return slot < options.size() ? std::visit(number, options[slot]) : 0;
}

int32_t version_of(const Operator& op, const Model& model) {
  const TensorInfo& first = model.tensors[op.inputs.front()];
  const TensorInfo& result = model.tensors[op.outputs.front()];
  return std::max({version_for_dtype(op.builtin, first.dtype),
                   version_for_dtype(op.builtin, result.dtype), version_for_rank(op, model),
                   version_for_settings(op, model)});
}

}  // namespace tensorferry::tflite

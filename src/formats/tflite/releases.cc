// Which release of TensorFlow Lite brought which version of a kernel, as TensorFlow's converter
// states it for the same operator. It states none for our int16 layers, ADD and SUB, whose releases
// are therefore not checked against it.
#include <algorithm>
#include <utility>

#include "formats/tflite/model.h"

namespace tensorferry::tflite {
namespace {

struct Release {
  std::string_view name;
  /// The newest version of each kernel that it brought, among those that we write.
  std::vector<std::pair<Builtin, int32_t>> kernels;
};

/// Oldest first.
const std::vector<Release>& releases() {
  using enum Builtin;
  // clang-format off
  static const std::vector<Release> kReleases{
      {"1.5.0", {{kAdd, 1}, {kAveragePool2d, 1}, {kCast, 1}, {kConcatenation, 1}, {kConv2d, 1},
       {kDepthwiseConv2d, 1}, {kFullyConnected, 1}, {kMaxPool2d, 1}, {kMul, 1}, {kPad, 1},
       {kRelu, 1}, {kRelu6, 1}, {kReluN1To1, 1}, {kReshape, 1}, {kSoftmax, 1}, {kSpaceToDepth, 1}}},
      {"1.6.0", {{kDiv, 1}, {kGather, 1}, {kMean, 1}, {kStridedSlice, 1}, {kSub, 1},
       {kTranspose, 1}}},
      {"1.7.0", {{kExp, 1}, {kResizeBilinear, 1}, {kTopK, 1}}},
      {"1.8.0", {{kPrelu, 1}}},
      {"1.9.0", {{kArgMax, 1}, {kArgMin, 1}, {kFloor, 1}, {kNeg, 1}, {kPadV2, 1}, {kSin, 1},
       {kTransposeConv, 1}}},
      {"1.10.0", {{kPow, 1}, {kRsqrt, 1}, {kShape, 1}, {kSqrt, 1}, {kSum, 1}}},
      {"1.10.1", {{kTile, 1}}},
      {"1.11.0", {{kLogicalAnd, 1}, {kLogicalNot, 1}, {kLogicalOr, 1}, {kReduceAny, 1},
       {kReduceMax, 1}, {kReduceMin, 1}, {kReduceProd, 1}}},
      {"1.12.0", {{kDepthwiseConv2d, 2}}},
      {"1.13.0", {{kAbs, 1}, {kFloorMod, 1}, {kRange, 1}}},
      {"1.13.1", {{kDequantize, 1}, {kLeakyRelu, 1}, {kMirrorPad, 1}, {kResizeNearestNeighbor, 1},
       {kSquaredDifference, 1}}},
      {"1.14.0", {{kAdd, 2}, {kArgMax, 2}, {kArgMin, 2}, {kAveragePool2d, 2}, {kCeil, 1},
       {kConcatenation, 2}, {kConv2d, 3}, {kCos, 1}, {kDepthwiseConv2d, 3}, {kDequantize, 2},
       {kElu, 1}, {kEqual, 2}, {kFloorDiv, 1}, {kFullyConnected, 4}, {kGather, 2}, {kGatherNd, 1},
       {kLess, 2}, {kLessEqual, 2}, {kLog, 1}, {kLogSoftmax, 2}, {kLogistic, 2}, {kMaxPool2d, 2},
       {kMaximum, 2}, {kMean, 2}, {kMinimum, 2}, {kMul, 2}, {kNotEqual, 1}, {kPad, 2}, {kPadV2, 2},
       {kQuantize, 1}, {kReduceMax, 2}, {kReduceMin, 2}, {kRelu6, 2}, {kResizeBilinear, 2},
       {kResizeNearestNeighbor, 2}, {kReverse, 1}, {kRound, 1}, {kSlice, 2}, {kSoftmax, 2},
       {kSpaceToDepth, 2}, {kStridedSlice, 2}, {kSub, 2}, {kTanh, 2}, {kTopK, 2}, {kTranspose, 2},
       {kUnique, 1}, {kWhere, 1}}},
      {"1.15.0", {{kDequantize, 3}, {kGather, 3}, {kHardSwish, 1}, {kIf, 1}, {kQuantize, 2},
       {kSum, 2}, {kTranspose, 3}, {kWhile, 1}}},
      {"2.0.0", {{kFullyConnected, 5}}},
      {"2.1.0", {{kDepthToSpace, 1}, {kRelu, 2}, {kScatterNd, 1}, {kStridedSlice, 3}}},
      {"2.2.0", {{kResizeBilinear, 3}, {kReverse, 2}, {kSelect, 1}, {kStridedSlice, 4},
       {kTransposeConv, 2}}},
      {"2.3.0", {{kAveragePool2d, 3}, {kBatchMatMul, 2}, {kConcatenation, 3}, {kConv2d, 4},
       {kDepthwiseConv2d, 6}, {kDiv, 2}, {kEqual, 3}, {kFullyConnected, 9}, {kLeakyRelu, 2},
       {kLogistic, 3}, {kMaxPool2d, 3}, {kMaximum, 4}, {kMinimum, 4}, {kMirrorPad, 2}, {kMul, 4},
       {kResizeNearestNeighbor, 3}, {kSoftmax, 3}, {kSub, 3}, {kTanh, 3}, {kTranspose, 4},
       {kTransposeConv, 3}}},
      {"2.4.0", {{kAbs, 2}, {kAdd, 3}, {kBatchMatMul, 3}, {kConv2d, 5}, {kCumSum, 1}, {kGather, 4},
       {kMean, 3}, {kPad, 3}, {kPadV2, 3}, {kResizeNearestNeighbor, 4}, {kSlice, 4}, {kSub, 5},
       {kTranspose, 5}}},
      {"2.5.0", {{kAbs, 3}, {kBatchMatMul, 4}, {kBroadcastTo, 3}, {kCallOnce, 1}, {kConv3d, 1},
       {kDepthToSpace, 2}, {kGatherNd, 3}, {kReduceMax, 3}, {kReduceMin, 3}, {kRelu, 3},
       {kRelu6, 3}, {kResizeBilinear, 4}, {kReverse, 3}, {kRsqrt, 2}, {kSlice, 5},
       {kSquaredDifference, 2}, {kHashtable, 1}, {kHashtableFind, 1}, {kHashtableImport, 1}}},
      {"2.6.0", {{kAdd, 4}, {kAssignVariable, 1}, {kMul, 5}, {kPad, 4}, {kPadV2, 4},
       {kReadVariable, 1}, {kReduceAll, 1}, {kVarHandle, 1}}},
      {"2.7.0", {{kCast, 2}, {kDequantize, 5}}},
      {"2.8.0", {{kCast, 3}, {kRandomStandardNormal, 1}, {kRandomUniform, 1}, {kTile, 3}}},
      {"2.9.0", {{kCast, 4}, {kConv2d, 6}, {kDynamicUpdateSlice, 1}, {kGelu, 2}}},
      {"2.10.0", {{kAtan2, 1}, {kUnsortedSegmentMax, 1}, {kUnsortedSegmentSum, 1}}},
      {"2.11.0", {{kUnsortedSegmentMin, 1}}},
      {"2.12.0", {{kAbs, 5}, {kCast, 5}, {kExp, 2}, {kMirrorPad, 3}, {kSign, 2}, {kTranspose, 6}}},
      {"2.13.0", {{kBitcast, 1}, {kBitwiseXor, 1}, {kRightShift, 1}, {kTransposeConv, 4}}},
      {"2.15.0", {{kLog, 2}}},
      {"2.16.0", {{kGatherNd, 5}}},
      {"2.17.0", {{kCast, 7}, {kFullyConnected, 12}}}};
  // clang-format on
  return kReleases;
}

}  // namespace

std::string_view oldest_runtime_for(const std::vector<OperatorCode>& codes) {
  auto needed = releases().begin();
  for (const OperatorCode& code : codes) {
    const auto has_it = [&](const Release& release) {
      return std::ranges::any_of(release.kernels, [&](const auto& kernel) {
        return kernel.first == code.builtin && kernel.second >= code.version;
      });
    };
    // The newest is not searched, so it also stands for a kernel that is not listed.
    needed = std::max(needed, std::find_if(releases().begin(), releases().end() - 1, has_it));
  }
  return needed->name;
}

}  // namespace tensorferry::tflite

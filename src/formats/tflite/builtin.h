#pragma once

#include <cstdint>
#include <vector>

#include "formats/tflite/option_slots.h"

namespace tensorferry::tflite {

/// The builtin operators that we use, by their numbers in the file format.
enum class Builtin {
  // clang-format off
  kAdd = 0, kAveragePool2d = 1, kConcatenation = 2, kConv2d = 3, kDepthwiseConv2d = 4,
  kDepthToSpace = 5, kDequantize = 6,
  kFloor = 8, kFullyConnected = 9, kLogistic = 14, kMaxPool2d = 17, kMul = 18,
  kRelu = 19, kReluN1To1 = 20, kRelu6 = 21, kReshape = 22, kResizeBilinear = 23, kSoftmax = 25,
  kSpaceToDepth = 26, kTanh = 28, kPad = 34, kGather = 36, kTranspose = 39, kMean = 40, kSub = 41,
  kDiv = 42, kStridedSlice = 45, kExp = 47, kTopK = 48, kLogSoftmax = 50, kCast = 53,
  kPrelu = 54,
  kMaximum = 55, kArgMax = 56, kMinimum = 57, kLess = 58, kNeg = 59, kPadV2 = 60, kLessEqual = 63,
  kSlice = 65, kSin = 66, kTransposeConv = 67, kTile = 69, kEqual = 71, kNotEqual = 72, kLog = 73,
  kSum = 74, kSqrt = 75, kRsqrt = 76, kShape = 77, kPow = 78, kArgMin = 79, kReduceProd = 81,
  kReduceMax = 82, kLogicalOr = 84, kLogicalAnd = 86, kLogicalNot = 87, kReduceMin = 89,
  kFloorDiv = 90, kReduceAny = 91, kFloorMod = 95, kRange = 96, kResizeNearestNeighbor = 97,
  kLeakyRelu = 98, kSquaredDifference = 99,
  kMirrorPad = 100, kAbs = 101, kUnique = 103, kCeil = 104, kReverse = 105,
  kGatherNd = 107, kCos = 108, kWhere = 109, kElu = 111, kQuantize = 114,
  kRound = 116, kHardSwish = 117,
  kIf = 118, kWhile = 119,
  kScatterNd = 122, kSelect = 123, kBatchMatMul = 126, kCumSum = 128, kCallOnce = 129,
  kBroadcastTo = 130, kConv3d = 132,
  kHashtable = 136, kHashtableFind = 137, kHashtableImport = 138, kReduceAll = 140,
  kVarHandle = 142, kReadVariable = 143, kAssignVariable = 144,
  kRandomStandardNormal = 146, kRandomUniform = 148, kGelu = 150,
  kDynamicUpdateSlice = 151, kUnsortedSegmentMax = 154, kUnsortedSegmentSum = 155, kAtan2 = 156,
  kUnsortedSegmentMin = 157, kSign = 158, kBitcast = 159, kBitwiseXor = 160, kRightShift = 161,
  // clang-format on
};

enum Padding : int8_t { kSame, kValid };

/// What an operator may apply to its own result.
enum Activation : int8_t { kNoActivation, kFusedRelu, kFusedReluN1To1, kFusedRelu6 };

/// The number of the table that holds this operator's options, or 0 if we give it none.
uint8_t options_table_of(Builtin builtin);

/// The place of the Activation among this operator's options, or -1.
int activation_slot_of(Builtin builtin);

/// Where a convolution or a pool has its settings. The lists follow the spatial axes.
struct WindowSlots {
  int padding;
  std::vector<int> strides;
  /// Empty if it has none.
  std::vector<int> rates;
  std::vector<int> kernel;
};
WindowSlots window_slots_of(Builtin builtin);

}  // namespace tensorferry::tflite

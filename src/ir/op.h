#pragma once

#include <cstdint>
#include <string_view>

namespace tensorferry {

/// Every op of the IR, in no order that matters. ir/ops/ defines them, and docs/ir.md lists them.
enum class Op : uint8_t {
  // clang-format off
  // Leaves and bookkeeping.
  kParameter, kConstant, kDims, kBind, kAssume, kIota, kRandom,
  // Elementwise.
  kAbs, kNeg, kSign, kFloor, kCeil, kRound, kSqrt, kRsqrt, kReciprocal,
  kExp, kExpm1, kLog, kLog1p, kErf, kErfc,
  kSin, kCos, kTan, kAsin, kAcos, kAtan, kSinh, kCosh, kTanh, kAsinh, kAcosh, kAtanh,
  kSigmoid, kRelu, kLeakyRelu, kElu, kSelu, kSoftplus, kSoftsign, kGelu, kHardSigmoid, kHardSwish,
  kIsNan, kIsInf, kNot, kBitNot,
  kAdd, kSub, kMul, kDiv, kRem, kFloorDiv, kFloorMod, kPow, kAtan2, kMin, kMax,
  kAnd, kOr, kXor, kBitAnd, kBitOr, kBitXor, kShiftLeft, kShiftRight,
  kEqual, kLess, kLessEqual, kSelect, kClamp, kCast, kBitcast,
  // Moving data.
  kReshape, kTranspose, kBroadcast, kSlice, kReverse, kPad, kConcat, kSplit, kTile, kMirrorPad,
  kGather, kGatherElements, kGatherNd, kScatterNd, kUpdateSlice,
  kDepthToSpace, kSpaceToDepth, kSpaceToBatch, kBatchToSpace,
  // Along axes.
  kReduceSum, kReduceMean, kReduceProd, kReduceMin, kReduceMax, kArgMin, kArgMax,
  kCumSum, kTopK, kSoftmax, kLogSoftmax, kLayerNorm, kMatMul, kDft,
  kRmsNorm, kAttention, kRotary,
  // Windows and images.
  kConv, kConvTranspose, kMaxPool, kAvgPool, kSumPool, kPatches, kFold, kResize,
  // Integers that stand for reals.
  kQuantize, kDequantize,
  // Sizes that depend on the data.
  kNonZero, kUnique, kNonMaxSuppression,
  // Control flow, recurrent layers and tables.
  kIf, kWhile, kLstm, kGru, kLookup,
  // Text.
  kStringConcat, kStringSplit, kRegexMatch, kRegexReplace, kChangeCase, kSplitBytes, kStringRank,
  kFormatInteger, kParseNumber,
  // clang-format on
  kCount,
};

/// What passes and targets ask about an op, so that none needs a list of ops of its own.
enum class Trait : uint32_t {
  kNone = 0,
  kMovesData = 1 << 0,    ///< Copies its data without looking at it.
  kOrdersData = 1 << 1,   ///< Compares its data, and at most passes some on.
  kElementwise = 1 << 2,  ///< Works on each element alone, with NumPy broadcasting.
  kCommutative = 1 << 3,  ///< Its two operands may be exchanged.
  kArithmetic = 1 << 4,   ///< Adds, subtracts, multiplies or divides, and rounds once.
  kRounding = 1 << 5,     ///< Rounds a float to a whole number.
  kSignOnly = 1 << 6,     ///< Changes nothing but the sign.
  kComparison = 1 << 7,   ///< Compares its two operands.
  kPredicate = 1 << 8,    ///< Gives booleans, whatever its data.
  kExtreme = 1 << 9,      ///< Finds the least or the greatest of its data.
  kReduction = 1 << 10,   ///< Leaves each of its `axes` with size 1. No axes means no reduction.
  kFindsIndex = 1 << 11,  ///< A reduction along one axis that gives an int64 place, not a value.
  kProduct = 1 << 12,     ///< Sums products of its first two operands, as a layer does.
  kRecurrent = 1 << 13,   ///< A recurrent layer.
  kLiteral = 1 << 14,     ///< Its elements are known, so it is written where it is used, if it is.
  kDeferrable = 1 << 15,  ///< Not elementwise, but can still be computed a box at a time.
  kDefinesSizes = 1 << 16,  ///< A size of its results may be a new symbol, which it then defines.
  kHasRegions = 1 << 17,    ///< Holds regions, and is typed by the builder as that builds them.
  /// An op with neither trait computes with its data. This decides which dtypes may stand in.
  kKeepsData = kMovesData | kOrdersData,
};

constexpr Trait operator|(Trait a, Trait b) {
  return static_cast<Trait>(static_cast<uint32_t>(a) | static_cast<uint32_t>(b));
}

std::string_view name_of(Op op);
/// Whether the op has any of these traits.
bool has_trait(Op op, Trait traits);

}  // namespace tensorferry

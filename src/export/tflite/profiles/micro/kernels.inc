// Made by tools/generate_micro_kernels.py.
{Builtin::kAbs, 0x0806, 6},  // int8 int16 float32
{Builtin::kAdd, 0x080e, 6},  // int8 int16 int32 float32
{Builtin::kArgMax, 0x0802, 6},  // int8 float32
{Builtin::kArgMin, 0x0802, 6},  // int8 float32
// No ATAN2.
{Builtin::kAveragePool2d, 0x0806, 4},  // int8 int16 float32
{Builtin::kBatchMatMul, 0x0806, 5},  // int8 int16 float32
// No BITWISE_XOR.
{Builtin::kBroadcastTo, 0x08bf, 5},  // bool int8 int16 int32 int64 uint8 uint32 float32
{Builtin::kCast, 0x088f, 6},  // bool int8 int16 int32 uint32 float32
{Builtin::kCeil, 0x0800, 6},  // float32
{Builtin::kConcatenation, 0x081f, 6},  // bool int8 int16 int32 int64 float32
{Builtin::kConv2d, 0x0806, 4},  // int8 int16 float32
{Builtin::kCos, 0x0800, 6},  // float32
{Builtin::kCumSum, 0x0800, 6},  // float32
{Builtin::kDepthToSpace, 0x0802, 4},  // int8 float32
{Builtin::kDepthwiseConv2d, 0x0806, 4},  // int8 int16 float32
{Builtin::kDequantize, 0x0026, 6},  // int8 int16 uint8
{Builtin::kDiv, 0x080a, 6},  // int8 int32 float32
{Builtin::kDynamicUpdateSlice, 0x080e, 6},  // int8 int16 int32 float32
{Builtin::kElu, 0x0802, 6},  // int8 float32
{Builtin::kEqual, 0x081b, 6},  // bool int8 int32 int64 float32
{Builtin::kExp, 0x0800, 6},  // float32
{Builtin::kFloor, 0x0800, 6},  // float32
{Builtin::kFloorDiv, 0x0800, 6},  // float32
{Builtin::kFloorMod, 0x0800, 6},  // float32
{Builtin::kFullyConnected, 0x0806, 6},  // int8 int16 float32
{Builtin::kGather, 0x0802, 6},  // int8 float32
// No GELU.
{Builtin::kHardSwish, 0x0802, 6},  // int8 float32
{Builtin::kLeakyRelu, 0x0806, 6},  // int8 int16 float32
{Builtin::kLess, 0x081a, 6},  // int8 int32 int64 float32
{Builtin::kLessEqual, 0x081a, 6},  // int8 int32 int64 float32
{Builtin::kLog, 0x0800, 6},  // float32
{Builtin::kLogSoftmax, 0x0802, 6},  // int8 float32
{Builtin::kLogicalAnd, 0x0001, 6},  // bool
{Builtin::kLogicalNot, 0x0001, 6},  // bool
{Builtin::kLogicalOr, 0x0001, 6},  // bool
{Builtin::kLogistic, 0x0806, 6},  // int8 int16 float32
{Builtin::kMaxPool2d, 0x0806, 4},  // int8 int16 float32
{Builtin::kMaximum, 0x081e, 6},  // int8 int16 int32 int64 float32
{Builtin::kMean, 0x0806, 6},  // int8 int16 float32
{Builtin::kMinimum, 0x081e, 6},  // int8 int16 int32 int64 float32
{Builtin::kMirrorPad, 0x0802, 6},  // int8 float32
{Builtin::kMul, 0x080e, 6},  // int8 int16 int32 float32
{Builtin::kNeg, 0x0800, 6},  // float32
{Builtin::kNotEqual, 0x081b, 6},  // bool int8 int32 int64 float32
{Builtin::kPad, 0x080e, 5},  // int8 int16 int32 float32
{Builtin::kPadV2, 0x080e, 5},  // int8 int16 int32 float32
// No POW.
{Builtin::kPrelu, 0x0802, 4},  // int8 float32
{Builtin::kQuantize, 0x082e, 6},  // int8 int16 int32 uint8 float32
{Builtin::kReduceMax, 0x0802, 6},  // int8 float32
{Builtin::kReduceMin, 0x0802, 6},  // int8 float32
// No REDUCE_PROD.
{Builtin::kRelu, 0x0806, 6},  // int8 int16 float32
{Builtin::kRelu6, 0x0806, 6},  // int8 int16 float32
// No RELU_N1_TO_1.
{Builtin::kResizeBilinear, 0x0802, 4},  // int8 float32
{Builtin::kResizeNearestNeighbor, 0x0806, 4},  // int8 int16 float32
{Builtin::kReverse, 0x083f, 6},  // bool int8 int16 int32 int64 uint8 float32
// No RIGHT_SHIFT.
{Builtin::kRound, 0x0800, 6},  // float32
{Builtin::kRsqrt, 0x0802, 6},  // int8 float32
{Builtin::kSelect, 0x0806, 6},  // int8 int16 float32
// No SIGN.
{Builtin::kSin, 0x0800, 6},  // float32
{Builtin::kSlice, 0x080f, 5},  // bool int8 int16 int32 float32
{Builtin::kSoftmax, 0x0806, 6},  // int8 int16 float32
{Builtin::kSpaceToDepth, 0x0802, 4},  // int8 float32
{Builtin::kSqrt, 0x0800, 6},  // float32
{Builtin::kSquaredDifference, 0x080a, 6},  // int8 int32 float32
{Builtin::kStridedSlice, 0x080f, 4},  // bool int8 int16 int32 float32
{Builtin::kSub, 0x080e, 6},  // int8 int16 int32 float32
{Builtin::kSum, 0x0806, 6},  // int8 int16 float32
{Builtin::kTanh, 0x0806, 6},  // int8 int16 float32
// No TILE.
{Builtin::kTranspose, 0x0806, 5},  // int8 int16 float32
{Builtin::kTransposeConv, 0x0806, 4},  // int8 int16 float32

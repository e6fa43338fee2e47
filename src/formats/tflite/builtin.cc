#include "formats/tflite/builtin.h"

#include <algorithm>
#include <iterator>

namespace tensorferry::tflite {
namespace {

struct OptionsLayout {
  Builtin builtin;
  uint8_t table = 0;
  int activation_slot = -1;
};

OptionsLayout layout_of(Builtin builtin) {
  using enum Builtin;
  // clang-format off
  static constexpr OptionsLayout kLayouts[] = {
      {kConv2d, 1, ConvSlot::kActivation}, {kDepthwiseConv2d, 2, DepthwiseConvSlot::kActivation},
      {kTransposeConv, 49, TransposeConvSlot::kActivation}, {kConv3d, 106, Conv3dSlot::kActivation},
      {kAveragePool2d, 5, PoolSlot::kActivation}, {kMaxPool2d, 5, PoolSlot::kActivation},
      {kFullyConnected, 8, FullyConnectedSlot::kActivation},
      {kAdd, 11, ArithmeticSlot::kActivation}, {kMul, 21, ArithmeticSlot::kActivation},
      {kSub, 28, ArithmeticSlot::kActivation}, {kDiv, 29, ArithmeticSlot::kActivation},
      {kSoftmax, 9}, {kConcatenation, 10}, {kResizeBilinear, 15}, {kSpaceToDepth, 19},
      {kGather, 23}, {kSum, 27}, {kMean, 27}, {kReduceProd, 27}, {kReduceMin, 27},
      {kReduceMax, 27}, {kReduceAny, 27}, {kReduceAll, 27}, {kStridedSlice, 32},
      {kArgMax, 40}, {kShape, 55}, {kArgMin, 57},
      {kResizeNearestNeighbor, 74}, {kLeakyRelu, 75}, {kMirrorPad, 77}, {kUnique, 80}, {kIf, 92},
      {kWhile, 93}, {kDepthToSpace, 94}, {kBatchMatMul, 101}, {kCumSum, 102},
      {kRandomUniform, 114}, {kRandomStandardNormal, 114}, {kGelu, 116}, {kCallOnce, 103},
      {kVarHandle, 111}, {kHashtable, 107},
      // TensorFlow's own reader crashes on a RESHAPE to a scalar that has no options.
      {kReshape, 17}};
  // clang-format on
  const auto* found = std::ranges::find(kLayouts, builtin, &OptionsLayout::builtin);
  return found == std::end(kLayouts) ? OptionsLayout{builtin} : *found;
}

}  // namespace

uint8_t options_table_of(Builtin builtin) { return layout_of(builtin).table; }

int activation_slot_of(Builtin builtin) { return layout_of(builtin).activation_slot; }

WindowSlots window_slots_of(Builtin builtin) {
  const auto dilated = []<typename Slot>(Slot /*table*/) {
    return WindowSlots{
        Slot::kPadding, {Slot::kStrideY, Slot::kStrideX}, {Slot::kRateY, Slot::kRateX}};
  };
  switch (builtin) {
    case Builtin::kConv2d:
      return dilated(ConvSlot());
    case Builtin::kDepthwiseConv2d:
      return dilated(DepthwiseConvSlot());
    case Builtin::kConv3d:
      return {Conv3dSlot::kPadding,
              {Conv3dSlot::kStrideZ, Conv3dSlot::kStrideY, Conv3dSlot::kStrideX},
              {Conv3dSlot::kRateZ, Conv3dSlot::kRateY, Conv3dSlot::kRateX}};
    case Builtin::kTransposeConv:
      return {TransposeConvSlot::kPadding,
              {TransposeConvSlot::kStrideY, TransposeConvSlot::kStrideX}};
    default:
      return {PoolSlot::kPadding,
              {PoolSlot::kStrideY, PoolSlot::kStrideX},
              {},
              {PoolSlot::kKernelY, PoolSlot::kKernelX}};
  }
}

}  // namespace tensorferry::tflite

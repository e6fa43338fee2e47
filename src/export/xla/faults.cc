#include "export/xla/faults.h"

#include <algorithm>
#include <map>

#include "export/xla/open_sizes.h"
#include "formats/tf/data_type.h"
#include "support/text.h"

namespace tensorferry::xla {
namespace {

using enum Fault::When;

constexpr std::string_view kIgnores = "XLA ignores a bounded size here";
constexpr std::string_view kAlong = "XLA gets this or its gradient wrong along a bounded axis";

/// A row for several ops, whose names are separated by spaces.
template <typename Fact>
using Rows = std::initializer_list<std::pair<std::string_view, Fact>>;

template <typename Fact>
std::map<std::string_view, Fact> by_op(Rows<Fact> rows) {
  std::map<std::string_view, Fact> facts;
  for (const auto& [ops, fact] : rows) {
    for (const std::string_view op : split(ops, ' ')) facts.emplace(op, fact);
  }
  return facts;
}

/// Kernels that are registered for a dtype, but do not compile for it or compute something else.
bool fails_on_dtype(const tf::NodeDef& node) {
  const auto type = [&](std::string_view attr) {
    const tf::AttrValue* value = node.find(attr);
    return value != nullptr && !value->types.empty() ? value->types[0] : tf::DataType::kFloat;
  };
  if (node.op == "Round") return is_integer(dtype_of_elements(type("T")).value_or(DType::kF32));
  if (node.op == "LRN") return type("T") == tf::DataType::kHalf;
  if (node.op == "ConjugateTranspose") return !is_complex(type("T"));
  return node.op == "Cast" && is_complex(type("SrcT")) && type("DstT") == tf::DataType::kBool;
}

}  // namespace

const Fault* fault_of(const tf::NodeDef& node) {
  static const Fault wrong_for_dtype{kAlways, "XLA's kernel fails on this dtype"};
  if (fails_on_dtype(node)) return &wrong_for_dtype;
  static const auto faults = by_op<Fault>({
      {"ExtractImagePatches",
       {kAlways, "XLA's kernel is slow and spreads a NaN over its window", 4}},
      {"ExtractVolumePatches", {kAlways, "XLA has no kernel for this op", 5}},
      {"ResizeNearestNeighbor", {kAlways, "XLA has no kernel for its gradient", 4}},
      {"ResizeBilinear ResizeBilinearGrad SpaceToBatch BatchToSpace",
       {kAnySizeIsOpen, kIgnores, 4}},
      {"MirrorPad MirrorPadGrad OnesLike SpaceToBatchND BatchToSpaceND",
       {kAnySizeIsOpen, kIgnores}},
      {"SpaceToDepth DepthToSpace MaxPool MaxPoolV2 AvgPool", {kAlongOpenSize, kAlong, 4}},
      {"MaxPool3D AvgPool3D", {kAlongOpenSize, kAlong, 5}},
      {"ConcatV2 Cumsum Pad PadV2 Reshape Roll Slice Split SplitV StridedSlice StridedSliceGrad",
       {kAlongOpenSize, kAlong}},
      {"Diag DiagPart MatrixDiag MatrixDiagV2 MatrixDiagV3 MatrixDiagPart MatrixDiagPartV2 "
       "MatrixDiagPartV3 DynamicPartition",
       {kBeyondRepair, kIgnores}},
      {"ConcatOffset FloorDiv FloorMod", {kComputesSize, "XLA finds no bound for this size"}},
  });
  const auto found = faults.find(node.op);
  return found == faults.end() ? nullptr : &found->second;
}

bool meets(const Fault& fault, const Graph& lifted) {
  const Region& main = lifted.main;
  const auto is_open = [](Value x) { return !is_static(x.shape()); };
  switch (fault.when) {
    case kAlways:
      return true;
    case kAnySizeIsOpen:
    case kBeyondRepair:
      return std::ranges::any_of(main.params, is_open) ||
             std::ranges::any_of(main.results, is_open);
    case kAlongOpenSize:
      // A cut that is always empty has folded away.
      return std::ranges::any_of(main.results, [](Value x) { return x.size() == 0; }) ||
             std::ranges::any_of(main.nodes,
                                 [](const Node* node) { return works_along_open_size(*node); });
    case kComputesSize:
      return std::ranges::any_of(main.results, [](Value x) { return x.is(Op::kDims); });
  }
  return false;
}

Ints constant_operands(std::string_view op) {
  static const auto operands = by_op<Ints>({
      {"Fill Split RandomStandardNormal RandomUniform RandomUniformInt TruncatedNormal "
       "Conv2DBackpropInput Conv3DBackpropInputV2 DepthwiseConv2dNativeBackpropInput",
       {0}},
      {"All Any ArgMax ArgMin BroadcastTo Cumprod Cumsum CumulativeLogsumexp ExpandDims Max Mean "
       "Min MirrorPad Multinomial OneHot Pad PadV2 Prod Reshape ResizeBilinear "
       "ResizeNearestNeighbor ReverseV2 Sum Tile TopKV2 Transpose",
       {1}},
      {"GatherV2 LinSpace Roll ScatterNd UnsortedSegmentMax UnsortedSegmentMin UnsortedSegmentProd "
       "UnsortedSegmentSum",
       {2}},
      {"BatchToSpaceND SpaceToBatchND SplitV", {1, 2}},
      {"Range", {0, 1, 2}},
      {"StridedSlice", {3}},
      {"ConcatV2", {-1}},
  });
  const auto found = operands.find(op);
  return found == operands.end() ? Ints() : found->second;
}

}  // namespace tensorferry::xla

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

tf::DataType type_of(const tf::NodeDef& node, std::string_view attr) {
  const tf::AttrValue* value = node.find(attr);
  return value != nullptr && !value->types.empty() ? value->types[0] : tf::DataType::kFloat;
}

bool is_integer(tf::DataType type) {
  return is_integer(dtype_of_elements(type).value_or(DType::kF32));
}

bool has_flag(const tf::NodeDef& node, std::string_view attr, bool value) {
  const tf::AttrValue* flag = node.find(attr);
  return flag != nullptr && flag->ints == Ints{value ? 1 : 0};
}

/// Kernels that are registered for a dtype, but do not compile for it or compute something else.
bool fails_on_dtype(const tf::NodeDef& node) {
  const tf::DataType type = type_of(node, "T");
  if (node.op == "Round") return is_integer(type);
  if (node.op == "LRN") return type == tf::DataType::kHalf;
  if (node.op == "ConjugateTranspose") return !is_complex(type);
  return node.op == "Cast" && is_complex(type_of(node, "SrcT")) &&
         type_of(node, "DstT") == tf::DataType::kBool;
}

bool overflows(const tf::NodeDef& node) {
  const tf::DataType type = type_of(node, "T");
  if (node.op == "Mean") return is_integer(type) && size_of(type) == 4;
  if (node.op == "OneHot") return size_of(type_of(node, "TI")) == 1;
  return node.op == "Pow" && is_integer(type);
}

bool has_unknown_setting(const tf::NodeDef& node) {
  const tf::AttrValue* policy = node.find("bad_indices_policy");
  const bool ignores = policy != nullptr && policy->strings == std::vector<std::string>{"IGNORE"};
  return (node.op == "GatherNd" && ignores) ||
         (node.op == "Cast" && has_flag(node, "Truncate", true));
}

bool trains_batch_norm(const tf::NodeDef& node) {
  const bool is_forward =
      node.op.starts_with("FusedBatchNorm") && !node.op.starts_with("FusedBatchNormGrad");
  return is_forward && !has_flag(node, "is_training", false);
}

bool has_open_size(const Region& lifted) {
  const auto is_open = [](Value x) { return !is_static(x.shape()); };
  return std::ranges::any_of(lifted.params, is_open) ||
         std::ranges::any_of(lifted.results, is_open);
}

}  // namespace

const Fault* fault_of(const tf::NodeDef& node) {
  static const Fault wrong_for_dtype{kAlways, "XLA's kernel fails on this dtype"};
  static const Fault overflow{kSomeValues, "XLA's kernel overflows on this dtype"};
  static const Fault setting{kSomeValues, "XLA's kernel does not follow its setting"};
  static const Fault clash{kShapesClash, "XLA compares only shapes that broadcast"};
  static const Fault variance{
      kAnySizeIsOpen, "XLA corrects the variance for the bound's count of samples", {}, 2};
  if (trains_batch_norm(node)) return &variance;
  if (fails_on_dtype(node)) return &wrong_for_dtype;
  if (overflows(node)) return &overflow;
  if (has_unknown_setting(node)) return &setting;
  if (has_flag(node, "incompatible_shape_error", false)) return &clash;
  static const auto faults = by_op<Fault>({
      {"ExtractImagePatches",
       {kAlways, "XLA's kernel is slow and spreads a NaN over its window", 4}},
      {"ExtractVolumePatches", {kAlways, "XLA has no kernel for this op", 5}},
      {"ResizeNearestNeighbor", {kAlways, "XLA has no kernel for its gradient", 4}},
      {"AdjustHue AdjustSaturation ApproximateEqual Bucketize ClipByValue InTopKV2 LeftShift "
       "RightShift "
       "UpperBound",
       {kSomeValues, "XLA's kernel differs on operands at or beyond the ends of their range"}},
      {"NonMaxSuppressionV3 NonMaxSuppressionV4",
       {kSomeValues, "XLA's kernel fails if there are fewer boxes than are wanted", 2}},
      {"TensorStridedSliceUpdate", {kSomeValues, "XLA's kernel does not broadcast the update"}},
      {"ResizeBilinear", {kAlways, "XLA gets some rows wrong, and ignores a bounded size", 4}},
      {"ResizeBilinearGrad SpaceToBatch BatchToSpace", {kAnySizeIsOpen, kIgnores, 4}},
      {"DenseBincount InvertPermutation LRN MirrorPad MirrorPadGrad OnesLike ReverseSequence "
       "SpaceToBatchND BatchToSpaceND",
       {kAnySizeIsOpen, kIgnores}},
      {"SpaceToDepth DepthToSpace MaxPool MaxPoolV2 AvgPool", {kAlongOpenSize, kAlong, 4}},
      {"MaxPool3D AvgPool3D", {kAlongOpenSize, kAlong, 5}},
      {"ConcatV2 Cumsum Pad PadV2 Reshape Roll Slice Split SplitV StridedSlice StridedSliceGrad",
       {kAlongOpenSize, kAlong}},
      {"Diag DiagPart MatrixDiag MatrixDiagV2 MatrixDiagV3 MatrixDiagPart MatrixDiagPartV2 "
       "MatrixDiagPartV3 MatrixSetDiag MatrixSetDiagV2 MatrixSetDiagV3",
       {kAnySizeIsOpen, kIgnores}},
      {"AdjustContrastv2", {kAnySizeIsOpen, kIgnores}},
      {"Where",
       {kCountsMask, "XLA gives wrong places or crashes where a bounded size is involved"}},
      {"BatchMatMulV2 BatchMatMulV3 Einsum",
       {kTwoOpenSizesMeetNone, "XLA fails if two sizes are bounded here"}},
      {"Conv DynamicPartition", {kWrongIfBounded, kIgnores}},
      {"Bitcast Cholesky Cumprod CumulativeLogsumexp FFT FFT2D FFT3D IFFT IFFT2D IFFT3D IRFFT "
       "IRFFT2D "
       "IRFFT3D MatrixInverse MatrixSolve RFFT RFFT2D RFFT3D RandomShuffle",
       {kFailsIfBounded, "XLA fails on a bounded size here"}},
      {"BroadcastArgs ConcatOffset FloorDiv FloorMod",
       {kComputesSize, "XLA finds no bound for this size"}},
  });
  const auto found = faults.find(node.op);
  return found == faults.end() ? nullptr : &found->second;
}

bool shapes_clash(const tf::PartialShape& x, const tf::PartialShape& y) {
  if (!x || !y) return false;
  for (auto a = x->rbegin(), b = y->rbegin(); a != x->rend() && b != y->rend(); ++a, ++b) {
    if (*a != *b && *a != 1 && *b != 1 && std::min(*a, *b) >= 0) return true;
  }
  return false;
}

bool needs_open_size(const Fault& fault) {
  return fault.when != kAlways && fault.when != kSomeValues && fault.when != kShapesClash &&
         fault.when != kComputesSize;
}

bool has_cure(const Fault& fault) {
  return fault.when != kWrongIfBounded && fault.when != kFailsIfBounded &&
         fault.when != kTwoOpenSizesMeetNone;
}

bool meets(const Fault& fault, const Graph& lifted) {
  const Region& main = lifted.main;
  switch (fault.when) {
    case kAlways:
    case kSomeValues:
    case kShapesClash:
    case kCountsMask:
      return true;
    case kAnySizeIsOpen:
    case kWrongIfBounded:
    case kFailsIfBounded:
      return has_open_size(main);
    case kTwoOpenSizesMeetNone: {
      const auto is_twice_open = [](Value x) {
        return std::ranges::count(x.shape(), false, &Dim::is_constant) > 1;
      };
      const auto is_open = [](Value x) { return !is_static(x.shape()); };
      return std::ranges::any_of(main.params, is_twice_open) &&
             std::ranges::count_if(main.params, is_open) == 1 && uses_op(main, Op::kMatMul);
    }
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

bool needs_fixed_sizes(const tf::NodeDef& node, const Graph& replacement) {
  const Region& main = replacement.main;
  // The loop that hides a count has no tensor of open size.
  return node.op != "Where" && has_open_size(main) &&
         (uses_op(main, Op::kWhile) || uses_op(main, Op::kTopK) || node.op == "SparseReshape");
}

bool gathers(const Graph& replacement) {
  return std::ranges::any_of(replacement.main.nodes, [](const Node* node) {
    return node->op == Op::kGather || (node->op == Op::kSlice && works_along_open_size(*node));
  });
}

std::string_view deviation_of(const tf::NodeDef& node) {
  static const auto deviations = by_op<std::string_view>({
      {"ArgMax ArgMin ClipByValue Max Maximum Min Minimum Multinomial Relu6 "
       "SoftmaxCrossEntropyWithLogits",
       "it can give a number where TensorFlow's result follows from a NaN"},
      {"FakeQuantWithMinMaxArgs FakeQuantWithMinMaxVars FakeQuantWithMinMaxVarsPerChannel "
       "QuantizeAndDequantizeV2 QuantizeAndDequantizeV3 QuantizeAndDequantizeV4",
       "it can round to the next step of the grid, and gives NaN for an empty range"},
      {"Lgamma", "it is off by up to 1e-6 near its zeros"},
  });
  if (node.op == "RandomShuffle") return "its order is slightly correlated with the old one";
  if (node.op == "RandomUniform" && size_of(type_of(node, "dtype")) == 2) return "it can give 1";
  const auto found = deviations.find(node.op);
  return found == deviations.end() || is_integer(type_of(node, "T")) ? "" : found->second;
}

std::string_view doubt_about(const tf::NodeDef& node) {
  const bool shuffles_floats = node.op == "RandomShuffle" && !is_integer(type_of(node, "T"));
  return shuffles_floats ? "it cannot shuffle a vector of floats" : "";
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

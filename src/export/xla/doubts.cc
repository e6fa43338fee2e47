#include "export/xla/doubts.h"

#include <algorithm>

#include "export/xla/node_facts.h"

namespace tensorferry::xla {
namespace {

int64_t open_sizes_in(const tf::PartialShape& shape) {
  return shape ? std::ranges::count(*shape, -1) : 0;
}

bool is_convolution(std::string_view op) {
  return op == "Conv2D" || op == "Conv3D" || op == "DepthwiseConv2dNative" ||
         op.starts_with("XlaConv");
}

std::string_view doubt_about_convolution(const tf::NodeDef& node, const tf::PartialShape& image,
                                         const tf::PartialShape& filter) {
  if (open_sizes_in(filter) > 0) return "XLA takes no bounded filter";
  const bool is_image_open =
      image && !image->empty() && contains(part(*image, 1, std::ssize(*image)), -1);
  const bool is_plain = text_of(node, "padding") != "EXPLICIT" && !node.op.starts_with("Xla") &&
                        type_of(node, "T") != tf::DataType::kBfloat16;
  return is_image_open && !is_plain ? "XLA takes no bounded image with these settings" : "";
}

bool makes_diagonal(std::string_view equation) {
  const std::string_view result = equation.substr(equation.find('>') + 1);
  return std::ranges::any_of(
      result, [&](char label) { return label != '.' && std::ranges::count(result, label) > 1; });
}

}  // namespace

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
  return found == deviations.end() || has_integers(node) ? "" : found->second;
}

std::string_view doubt_about(const tf::NodeDef& node) {
  const bool shuffles_floats = node.op == "RandomShuffle" && !has_integers(node);
  return shuffles_floats ? "it cannot shuffle a vector of floats" : "";
}

std::string_view doubt_if_bounded(const tf::NodeDef& node,
                                  const std::vector<tf::PartialShape>& operands) {
  if (is_convolution(node.op) && operands.size() > 1)
    return doubt_about_convolution(node, operands[0], operands[1]);
  if (node.op == "MatrixTriangularSolve" && !operands.empty() && open_sizes_in(operands[0]) > 1)
    return "XLA takes no bounded matrix";
  const auto is_open = [](const tf::PartialShape& shape) { return open_sizes_in(shape) > 0; };
  if (std::ranges::none_of(operands, is_open)) return "";
  if (node.op == "Einsum" && makes_diagonal(text_of(node, "equation")))
    return "XLA gives a new diagonal the size of the bound";
  if (node.op.ends_with("DynamicStitch") &&
      std::ranges::any_of(std::span(operands).first(operands.size() / 2), is_open))
    return "XLA takes no bounded indices";
  const auto is_empty = [&](const tf::PartialShape& shape) {
    return is_open(shape) && contains(*shape, 0);
  };
  return std::ranges::any_of(operands, is_empty) ? "XLA loses the bounded sizes of an empty tensor"
                                                 : "";
}

bool picks_one_row(const tf::NodeDef& slice) {
  const tf::AttrValue* mask = slice.find("shrink_axis_mask");
  return mask != nullptr && !mask->ints.empty() && mask->ints[0] != 0;
}

std::optional<int64_t> unbounded_operand(std::string_view op) {
  if (op == "TensorArrayV3") return 0;
  if (op == "TensorArraySplitV3" || op == "TensorListSplit") return 2;
  return std::nullopt;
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
      {"StridedSlice StridedSliceGrad", {3}},
      {"ConcatV2", {-1}},
  });
  const auto found = operands.find(op);
  return found == operands.end() ? Ints() : found->second;
}

}  // namespace tensorferry::xla

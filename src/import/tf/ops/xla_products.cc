// XLA's general convolution and matrix product, and its rounding to fewer bits.
#include "formats/tf/xla_axes.h"
#include "import/lowering/float_steps.h"
#include "import/lowering/hlo/products.h"
#include "import/tf/constants.h"
#include "import/tf/registry.h"

namespace tensorferry::tf {
namespace {

DType preferred_dtype(const SourceNode& node) {
  return element_dtype(node.type("preferred_element_type", data_type_of(node.operand(0))));
}

Operand xla_conv(Builder& b, const SourceNode& node) {
  const ConvolutionAxes axes = parse_convolution_axes(node.text("dimension_numbers"));
  const lowering::hlo::Convolution settings{
      .input_axes = axes.input,
      .filter_axes = axes.filter,
      .output_axes = axes.output,
      .window = {.strides = node.constant(2).ints(),
                 .padding = node.dims(3),
                 .input_dilations = node.dims(4, {.lower = 1}),
                 .window_dilations = node.constant(5).ints()},
      .feature_groups = node.constant_integer(6),
      .batch_groups = node.integer("batch_group_count", 1)};
  return lowering::hlo::convolution(b, node.operand(0), node.operand(1), settings,
                                    preferred_dtype(node));
}

Operand xla_dot(Builder& b, const SourceNode& node) {
  const DotAxes axes = parse_dot_axes(node.text("dimension_numbers"));
  return lowering::hlo::dot_general(
      b, node.operand(0), node.operand(1),
      {axes.left_contracted, axes.right_contracted, axes.left_batch, axes.right_batch},
      preferred_dtype(node));
}

Value xla_reduce_precision(Builder& b, const SourceNode& node) {
  return lowering::reduce_precision(b, node.input(0), node.integer("exponent_bits"),
                                    node.integer("mantissa_bits"));
}

}  // namespace

void register_xla_product_ops(Registry& ops) {
  ops.add({"XlaConv", "XlaConvV2"}, xla_conv, {.limits = "fixed strides, rates and groups"});
  ops.add({"XlaDot", "XlaDotV2"}, xla_dot);
  ops.add("XlaReducePrecision", xla_reduce_precision);
}

}  // namespace tensorferry::tf

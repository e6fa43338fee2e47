// Matrix products and convolutions.
#include "import/lowering/hlo/products.h"

#include "import/stablehlo/registry.h"
#include "ir/axes.h"

namespace tensorferry::stablehlo {
namespace {

Operand dot_general(Builder& b, const Operation& op) {
  const int64_t left = op.operand(0).any_part().rank();
  const int64_t right = op.operand(1).any_part().rank();
  const lowering::hlo::DotAxes axes{
      .left_contracted = op.axes("lhs_contracting_dimensions", left),
      .right_contracted = op.axes("rhs_contracting_dimensions", right),
      .left_batch = op.axes("lhs_batching_dimensions", left),
      .right_batch = op.axes("rhs_batching_dimensions", right)};
  return lowering::hlo::dot_general(b, op.operand(0), op.operand(1), axes, op.result_dtype());
}

Operand dot(Builder& b, const Operation& op) {
  return lowering::hlo::dot_general(b, op.operand(0), op.operand(1),
                                    {.left_contracted = {-1}, .right_contracted = {0}},
                                    op.result_dtype());
}

Operand convolve(Builder& b, const Operation& op, const Dims& padding) {
  const auto image_axes = [&](const std::string& side) {
    return chain({op.integer(side + "_batch_dimension")}, op.integers(side + "_spatial_dimensions"),
                 {op.integer(side + "_feature_dimension")});
  };
  lowering::hlo::Convolution settings{
      .input_axes = image_axes("input"),
      .filter_axes = chain(op.integers("kernel_spatial_dimensions"),
                           {op.integer("kernel_input_feature_dimension"),
                            op.integer("kernel_output_feature_dimension")}),
      .output_axes = image_axes("output"),
      .window = {.strides = op.integers("window_strides"),
                 .padding = padding,
                 .input_dilations = to_dims(op.integers("lhs_dilation")),
                 .window_dilations = op.integers("rhs_dilation")},
      .feature_groups = op.integer("feature_group_count", 1),
      .batch_groups = op.integer("batch_group_count", 1)};
  const Ints flags = op.integers("window_reversal", std::ssize(settings.input_axes) - 2, 0);
  for (int64_t axis = 0; axis < std::ssize(flags); ++axis) {
    if (flags[axis] != 0) settings.reversed.push_back(axis);
  }
  return lowering::hlo::convolution(b, op.operand(0), op.operand(1), settings, op.result_dtype());
}

Operand convolution(Builder& b, const Operation& op) {
  return convolve(b, op, to_dims(op.integers("padding")));
}

Operand dynamic_conv(Builder& b, const Operation& op) { return convolve(b, op, op.dims(2)); }

}  // namespace

void register_product_ops(Registry& ops) {
  // These allow less precision than we use.
  ops.add("stablehlo.dot_general", dot_general,
          {.harmless = {"precision_config", "lhs_precision_type", "rhs_precision_type",
                        "accumulation_type", "lhs_component_count", "rhs_component_count",
                        "num_primitive_operations", "allow_imprecise_accumulation"}});
  ops.add("stablehlo.dot", dot, {.harmless = {"precision_config"}});
  ops.add("stablehlo.convolution", convolution, {.harmless = {"precision_config"}});
  // Its first version has a `padding` beside the operand, which alone counts.
  ops.add("stablehlo.dynamic_conv", dynamic_conv, {.harmless = {"precision_config", "padding"}});
}

}  // namespace tensorferry::stablehlo

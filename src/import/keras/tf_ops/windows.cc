// The convolutions and pools of tf.nn. Our translators of their ops take any number of axes.
#include "import/keras/tf_ops/functions.h"
#include "ir/axes.h"

namespace tensorferry::keras {
namespace {

bool has_channels_first(const Invocation& call) {
  return !call["data_format"].is_none() && call["data_format"].text().starts_with("NC");
}

/// An entry for every axis of `x`, from one for all spatial axes or one for each.
Ints for_every_axis(const Invocation& call, std::string_view name, Value x) {
  require(x.rank() > 2, "{} has no spatial axes", to_string(x.type()));
  Ints given = call[name].is_none() ? Ints{1} : call[name].integers();
  if (std::ssize(given) == x.rank()) return given;
  if (given.size() == 1) given = Ints(x.rank() - 2, given.front());
  return has_channels_first(call) ? chain({1, 1}, given) : chain({1}, given, {1});
}

Attributes window_attributes(const Invocation& call, Value x) {
  const Parameter& padding = call["padding"];
  Attributes attributes{{"strides", for_every_axis(call, "strides", x)},
                        {"data_format", call["data_format"].constant()},
                        {"padding", padding.is_list() ? "EXPLICIT" : in_capitals(padding.text())}};
  if (padding.is_list()) attributes.emplace("explicit_paddings", padding.integers());
  return attributes;
}

Attributes convolution_attributes(const Invocation& call, Value x) {
  Attributes attributes = window_attributes(call, x);
  attributes.emplace("dilations", for_every_axis(call, "dilations", x));
  return attributes;
}

Implementation convolution_by(std::string_view op) {
  return [=](Builder& b, const Invocation& call) {
    return tensorflow_op(call.layer(), op, alike(b, call.first(2)),
                         convolution_attributes(call, call.input()));
  };
}

Operands separable_convolution(Builder& b, const Invocation& call) {
  const Value x = convolution_by("DepthwiseConv2dNative")(b, call).front().tensor();
  return tensorflow_op(call.layer(), "Conv", {x, call["pointwise_filter"].as(x.dtype())},
                       {{"padding", "VALID"}, {"data_format", call["data_format"].constant()}});
}

Operands transposed_convolution(Builder& b, const Invocation& call) {
  const Operands given = alike(b, call.first(2));
  return tensorflow_op(call.layer(), "Conv2DBackpropInput",
                       {call["output_shape"].operand(), given[1], given[0]},
                       convolution_attributes(call, given[0].tensor()));
}

Operands pool_with(const Invocation& call, std::string_view op, Attributes attributes = {}) {
  attributes.merge(window_attributes(call, call.input()));
  attributes.emplace("ksize", for_every_axis(call, "ksize", call.input()));
  return tensorflow_op(call.layer(), op, {call.input()}, attributes);
}

Implementation pool_by(std::string_view op) {
  return [=](Builder& /*b*/, const Invocation& call) { return pool_with(call, op); };
}

Operands pool_of_type(Builder& /*b*/, const Invocation& call) {
  require(for_every_axis(call, "dilations", call.input()) == Ints(call.input().rank(), 1),
          "dilations are not supported");
  return pool_with(call, call["pooling_type"].text() == "MAX" ? "MaxPool" : "AvgPool");
}

Operands pool_with_places(Builder& /*b*/, const Invocation& call) {
  return pool_with(call, "MaxPoolWithArgmax",
                   {{"Targmax", call["output_dtype"].constant()},
                    {"include_batch_in_index", call["include_batch_in_index"].flag()}});
}

}  // namespace

void register_window_functions(Registry& tf) {
  constexpr std::string_view kConvolution =
      "input|value, filters|filter, strides|stride=None, padding=VALID, data_format=None, "
      "dilations|dilation_rate|rate=None, use_cudnn_on_gpu=None";
  define(tf,
         "nn.conv1d nn.conv2d nn.conv3d nn.convolution nn.atrous_conv2d compat.v1.nn.conv1d "
         "compat.v1.nn.conv2d compat.v1.nn.conv3d compat.v1.nn.convolution",
         kConvolution, convolution_by("Conv"));
  define(tf, "nn.depthwise_conv2d compat.v1.nn.depthwise_conv2d", kConvolution,
         convolution_by("DepthwiseConv2dNative"));
  define(tf, "nn.separable_conv2d compat.v1.nn.separable_conv2d",
         "input, depthwise_filter, pointwise_filter, strides, padding, data_format=None, "
         "dilations|rate=None",
         separable_convolution);
  define(tf,
         "nn.conv1d_transpose nn.conv2d_transpose nn.conv3d_transpose nn.conv_transpose "
         "compat.v1.nn.conv2d_transpose",
         "input|value, filters|filter, output_shape, strides, padding=SAME, data_format=None, "
         "dilations=None",
         transposed_convolution);

  define_op(tf, "nn.dilation2d compat.v1.nn.dilation2d", "Dilation2D",
            "input, filter|filters, *, strides, rates|dilations, padding, data_format=None");

  constexpr std::string_view kPool = "input|value, ksize, strides, padding, data_format=None";
  define(tf, "nn.avg_pool nn.avg_pool1d nn.avg_pool2d nn.avg_pool3d compat.v1.nn.avg_pool", kPool,
         pool_by("AvgPool"));
  define(tf, "nn.max_pool nn.max_pool1d nn.max_pool2d nn.max_pool3d compat.v1.nn.max_pool", kPool,
         pool_by("MaxPool"));

  define(tf, "nn.pool compat.v1.nn.pool",
         "input, ksize|window_shape, pooling_type, strides=None, padding=VALID, data_format=None, "
         "dilations|dilation_rate=None",
         pool_of_type, "no dilations");
  define(tf, "nn.max_pool_with_argmax compat.v1.nn.max_pool_with_argmax",
         "input, ksize, strides, padding, data_format=None, output_dtype|Targmax=None, "
         "include_batch_in_index=False",
         pool_with_places);

  constexpr std::string_view kBlocks = "input, *, block_size, data_format=None";
  define_op(tf, "nn.depth_to_space compat.v1.nn.depth_to_space", "DepthToSpace", kBlocks);
  define_op(tf, "nn.space_to_depth compat.v1.nn.space_to_depth", "SpaceToDepth", kBlocks);
  define_op(tf, "image.extract_patches compat.v1.image.extract_image_patches",
            "ExtractImagePatches", "images, *, ksizes|sizes, strides, rates, padding");
  define_op(tf, "extract_volume_patches", "ExtractVolumePatches",
            "input, *, ksizes, strides, padding");
}

}  // namespace tensorferry::keras

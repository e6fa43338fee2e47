// Convolutions and pools. The decompositions serve dtypes for which a target has no kernel.
#include "ir/axes.h"
#include "ir/families/spatial.h"
#include "ir/op_info.h"
#include "support/errors.h"

namespace tensorferry {
namespace {

bool is_channels_first(const Node& node) { return node.has(NodeFlag::kChannelsFirst); }

Dim channels_of(const Node& node) { return node.input(0).dim(is_channels_first(node) ? 1 : -1); }

Types image_type(const Node& node, const Dims& sizes, Dim channels) {
  const Value x = node.input(0);
  return {{x.dtype(), is_channels_first(node) ? chain({x.dim(0), channels}, sizes)
                                              : chain({x.dim(0)}, sizes, {channels})}};
}

Dims positions_of(const Node& node) {
  return window_positions(window_of(node), spatial_sizes(node.input(0), is_channels_first(node)));
}

/// The input and output channels of the forward convolution.
std::pair<Dim, Dim> filter_channels(const Node& node) {
  const Value filter = node.input(1);
  const int64_t groups = node.as<ConvAttrs>().groups;
  require(filter.rank() == node.input(0).rank() && groups > 0,
          "a filter of shape {} does not fit {}", to_string(filter.shape()),
          to_string(node.input(0).type()));
  const Dim outputs = filter.dim(is_channels_first(node) ? 0 : -1);
  require(!outputs.is_constant() || outputs.value() % groups == 0,
          "{} output channels do not divide into {} groups", outputs.str(), groups);
  return {filter.dim(is_channels_first(node) ? 1 : -2) * groups, outputs};
}

void require_channels(const Node& node, Dim expected) {
  require(!never_equal(channels_of(node), expected), "the input has {} channels, the filter {}",
          channels_of(node).str(), expected.str());
}

Types infer_conv(const Node& node) {
  const auto [from, to] = filter_channels(node);
  require_channels(node, from);
  return image_type(node, positions_of(node), to);
}

Types infer_conv_transpose(const Node& node) {
  const auto [to, from] = filter_channels(node);
  require_channels(node, from);
  Dims sizes = spatial_sizes(node.input(0), is_channels_first(node));
  for (size_t i = 0; i < sizes.size(); ++i) {
    const WindowAxis& axis = window_of(node).at(i);
    sizes[i] = (sizes[i] - 1) * axis.stride + axis.extent() - axis.low - axis.high;
  }
  return image_type(node, sizes, to);
}

Types infer_pool(const Node& node) {
  return image_type(node, positions_of(node), channels_of(node));
}

Values with_bias(const Node& node, Value y) {
  return {node.inputs.size() > 2 ? y + node.input(2) : y};
}

/// The filter as [groups, taps * input channels / groups, output channels / groups].
Value filter_matrices(Builder& b, const Node& node) {
  const Value filter = node.input(1);
  const int64_t groups = node.as<ConvAttrs>().groups;
  const Dims shape{filter.dim(-2) * tap_count(window_of(node)), groups,
                   floor_div(filter.dim(-1), groups)};
  return b.transpose(b.reshape(filter, shape), {1, 0, 2});
}

Values decompose_conv(Builder& b, const Node& node) {
  const Window& window = window_of(node);
  const int64_t groups = node.as<ConvAttrs>().groups;
  const Dim rows = node.input(0).dim(0) * product(positions_of(node));
  const Dim depth = node.input(1).dim(-2);
  Value x = b.reshape(b.patches(node.input(0), window), {rows, tap_count(window), groups, depth});
  x = b.reshape_axes(b.move_axis(x, 2, 0), 2, 2, {depth * tap_count(window)});
  const Value y = b.transpose(b.matmul(x, filter_matrices(b, node)), {1, 0, 2});
  return with_bias(node, b.reshape(y, node.type().shape));
}

Values decompose_conv_transpose(Builder& b, const Node& node) {
  const Value x = node.input(0);
  const Window& window = window_of(node);
  const int64_t groups = node.as<ConvAttrs>().groups;
  const Dims places = part(x.shape(), 0, x.rank() - 1);
  const Dim depth = node.input(1).dim(-2);
  const Value matrices = b.transpose(filter_matrices(b, node), {0, 2, 1});
  Value y = b.transpose(b.reshape(x, {product(places), groups, matrices.dim(1)}), {1, 0, 2});
  y = b.reshape_axes(b.matmul(y, matrices), 2, 1, {tap_count(window), depth});
  y = b.reshape(b.move_axis(y, 0, 2), chain(places, {depth * groups * tap_count(window)}));
  return with_bias(node, b.fold(y, window, part(node.type().shape, 1, x.rank() - 1)));
}

Values decompose_pool(Builder& b, const Node& node) {
  const Window& window = window_of(node);
  if (window != without_padding(window)) return {pool_with_real_padding(b, node)};
  const Value x = node.input(0);
  const Value taps = b.reshape_axes(b.patches(x, window), -1, 1, {tap_count(window), x.dim(-1)});
  return {b.reduce(node.op == Op::kMaxPool ? Op::kReduceMax : Op::kReduceMean, taps, {-2})};
}

/// A filter of ones adds up exactly, where a mean would round.
Values decompose_sum_pool(Builder& b, const Node& node) {
  const Value x = node.input(0);
  const Window& window = window_of(node);
  const Dim channels = x.dim(-1);
  // Runtimes stop at a convolution that has no position.
  const bool may_be_empty =
      window == without_padding(window) && !always_lt(0, product(positions_of(node)));
  if (!channels.is_constant() || may_be_empty) {
    const Value taps = b.reshape_axes(b.patches(x, window), -1, 1, {tap_count(window), channels});
    return {b.reduce(Op::kReduceSum, taps, {-2})};
  }
  const Dims kernel = to_dims(each_axis(window, &WindowAxis::kernel));
  return {b.conv(x, b.full(x.dtype(), chain(kernel, {1, channels}), 1), window, channels.value())};
}

}  // namespace

void define_convolution_ops(OpTable& table) {
  using enum Trait;
  table.define<ConvAttrs>(Op::kConv, "conv(x, filter, bias?)", kProduct,
                          "Correlates images with a filter of [kernel..., input channels / "
                          "`groups`, output channels], and adds a bias for each output channel.",
                          {.infer = infer_conv, .decompose = decompose_conv});
  table.define<ConvAttrs>(
      Op::kConvTranspose, "conv_transpose(x, filter, bias?)", kProduct,
      "The adjoint of conv with that filter, plus the bias. The window's padding crops the result.",
      {.infer = infer_conv_transpose, .decompose = decompose_conv_transpose});
  const Behaviour pool{.infer = infer_pool, .decompose = decompose_pool};
  table.define<WindowAttrs>(Op::kAvgPool, "avg_pool(x)", kNone,
                            "The mean of each window, without its padding.", pool);
  table.define<WindowAttrs>(Op::kMaxPool, "max_pool(x)", kOrdersData,
                            "The maximum of each window, without its padding.", pool);
  table.define<WindowAttrs>(Op::kSumPool, "sum_pool(x)", kNone, "The sum of each window.",
                            {.infer = infer_pool, .decompose = decompose_sum_pool});
}

}  // namespace tensorferry

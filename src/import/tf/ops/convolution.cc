#include "import/lowering/window_gradients.h"
#include "import/tf/image_layout.h"
#include "import/tf/patches.h"
#include "import/tf/registry.h"
#include "ir/axes.h"
#include "ir/extremes.h"
#include "ir/families/spatial.h"

namespace tensorferry::tf {
namespace {

Window filter_window(const ImageLayout& layout, const SourceNode& node, const Dims& sizes,
                     const Dims& filter) {
  return layout.window(sizes, to_ints(part(filter, 0, std::ssize(filter) - 2)),
                       node.list("strides").ints, node.list("dilations").ints);
}

/// TensorFlow infers groups from the channels. If those are unknown, one group is the only guess,
/// and a wrong one stops the run: it cannot give a wrong result.
int64_t group_count(const SourceNode& node, Dim channels, Dim depth) {
  const Dim groups = missing_factor(channels, depth);
  if (groups.is_constant()) return groups.value();
  if (depth.is_constant() && channels.as_atom() != nullptr && !channels.as_atom()->name.empty()) {
    node.import().note(fmt::format("the size {} must be {}, the channels that a filter takes",
                                   channels.str(), depth.value()));
  }
  return 1;
}

Value convolve(Builder& b, const SourceNode& node, Value x, Value filter,
               std::optional<int64_t> groups = {}) {
  const ImageLayout layout(b, node);
  x = layout.enter(x);
  const Window window = filter_window(layout, node, spatial_sizes(x), filter.shape());
  return layout.leave(
      b.conv(x, filter, window, groups ? *groups : group_count(node, x.dim(-1), filter.dim(-2))));
}

Value conv(Builder& b, const SourceNode& node) {
  return convolve(b, node, node.input(0), node.input(1));
}

/// The op that takes any number of batch axes.
Value conv_nd(Builder& b, const SourceNode& node) {
  const Value x = node.input(0);
  const int64_t batch_dims = x.rank() - node.input(1).rank() + 1;
  require(0 <= batch_dims && batch_dims <= x.rank(), "the filter does not fit {}",
          to_string(x.type()));
  require(node.integer("batch_dims", batch_dims) == batch_dims,
          "batch_dims does not fit the ranks of the input and the filter");
  const int64_t groups = node.integer("groups", 1);
  const Dims batch = part(x.shape(), 0, batch_dims);
  const Value y = convolve(b, node, b.reshape_axes(x, 0, batch_dims, {product(batch)}),
                           node.input(1), groups > 1 ? std::optional(groups) : std::nullopt);
  return b.reshape_axes(y, 0, 1, batch);
}

/// [kernel..., channels, multiplier] as the filter of a convolution with a group for each channel.
Value grouped_filter(Builder& b, Value filter) {
  return b.reshape_axes(filter, -2, 2, {1, filter.dim(-2) * filter.dim(-1)});
}

Value depthwise_conv(Builder& b, const SourceNode& node) {
  const Value filter = node.input(1);
  return convolve(b, node, node.input(0), grouped_filter(b, filter), filter.dim(-2).value());
}

Value conv_backprop_input(Builder& b, const SourceNode& node) {
  const ImageLayout layout(b, node);
  const Value filter = node.input(1);
  const Value y = layout.enter(node.input(2));
  const Dims shape = node.sizes(0);
  const bool has_channels = shape.size() == y.rank();
  const Dims sizes = has_channels ? layout.spatial(shape) : shape;
  const Window window = filter_window(layout, node, sizes, filter.shape());
  if (node.op().starts_with("Depthwise")) {
    return layout.leave(lowering::depthwise_input_gradient(b, y, filter, window, sizes));
  }
  int64_t groups = 1;
  if (has_channels) {
    const Dim channels = node.text("data_format", "").starts_with("NC") ? shape[1] : shape.back();
    groups = group_count(node, channels, filter.dim(-2));
  }
  return layout.leave(b.conv_transpose(y, filter, window, sizes, groups));
}

Value conv_backprop_filter(Builder& b, const SourceNode& node) {
  const ImageLayout layout(b, node);
  const Value x = layout.enter(node.input(0));
  const Dims shape = node.sizes(1);
  require(x.rank() == std::ssize(shape) && x.rank() > 2, "a filter of shape {} does not fit {}",
          to_string(shape), to_string(x.type()));
  const Dim depth = shape[shape.size() - 2];
  const bool is_depthwise = node.op().starts_with("Depthwise");
  const int64_t groups = is_depthwise ? depth.value() : group_count(node, x.dim(-1), depth);
  const Dim channels = is_depthwise ? depth : depth * groups;
  const Value images = b.assume(x, chain(part(x.shape(), 0, x.rank() - 1), {channels}));
  const Window window = filter_window(layout, node, spatial_sizes(x), shape);
  return b.reshape(
      lowering::filter_gradient(b, images, layout.enter(node.input(2)), window, groups), shape);
}

Value extract_patches(Builder& b, const SourceNode& node) {
  return take_patches(b, node, node.input(0));
}

Window dilation_window(Builder& b, const SourceNode& node) {
  const Value filter = node.input(1);
  return ImageLayout(b, node).window(spatial_sizes(node.input(0)),
                                     to_ints(part(filter.shape(), 0, filter.rank() - 1)),
                                     node.list("strides").ints, node.list("rates").ints);
}

/// [batch, positions..., taps, channels]: the sums of which a dilation takes the largest. Taps in
/// the padding do not count, and a window with no others gives the lowest finite number.
Value dilation_sums(Builder& b, const SourceNode& node, const Window& window) {
  const Value x = node.input(0);
  const Value filter = b.reshape(node.input(1), {tap_count(window), node.input(1).dim(-1)});
  const Value inside = b.full(DType::kBool, chain({1}, spatial_sizes(x), {1}), 1);
  return b.select(lowering::window_taps(b, inside, window),
                  lowering::window_taps(b, x, window) + filter, lowest_finite_value(b, x.dtype()));
}

Value dilation(Builder& b, const SourceNode& node) {
  return b.reduce(Op::kReduceMax, dilation_sums(b, node, dilation_window(b, node)), {-2});
}

/// The first of a window's largest sums takes the whole gradient, or else its first tap does.
Value dilation_backprop(Builder& b, const SourceNode& node) {
  const Value x = node.input(0);
  const Value dy = node.input(2);
  const Window window = dilation_window(b, node);
  const Value sums = dilation_sums(b, node, window);
  const Value lowest = lowest_finite_value(b, x.dtype());
  const Value best = b.reduce(Op::kArgMax, b.select(b.less(lowest, sums), sums, lowest), {-2});
  if (node.op().ends_with("Filter")) {
    return lowering::add_at_places(b, node.input(1), best * x.dim(-1) + b.iota(x.dim(-1)), dy);
  }
  const Value places = lowering::tapped_places(b, x, window, best);
  return lowering::add_at_places(b, x, lowering::places_in_batch(b, x, places), dy);
}

}  // namespace

void register_convolution_ops(Registry& ops) {
  ops.add({"Conv2D", "Conv3D"}, conv, {.limits = "fixed kernel size"});
  ops.add("Conv", conv_nd, {.limits = "fixed kernel size"});
  ops.add("DepthwiseConv2dNative", depthwise_conv, {.limits = "fixed kernel size and channels"});
  ops.add({"Conv2DBackpropInput", "Conv3DBackpropInputV2", "DepthwiseConv2dNativeBackpropInput"},
          conv_backprop_input, {.limits = "fixed kernel size"});
  ops.add({"Conv2DBackpropFilter", "Conv3DBackpropFilterV2", "DepthwiseConv2dNativeBackpropFilter"},
          conv_backprop_filter, {.limits = "fixed kernel size"});
  ops.add({"ExtractImagePatches", "ExtractVolumePatches"}, extract_patches, {.partwise = true});
  ops.add("Dilation2D", dilation, {.limits = "fixed kernel size"});
  ops.add({"Dilation2DBackpropInput", "Dilation2DBackpropFilter"}, dilation_backprop,
          {.limits = "fixed kernel size"});
}

}  // namespace tensorferry::tf

// Kernels slide over two axes, or three for CONV_3D, and pad as SAME does or not at all.
#include "ir/families/spatial.h"

#include "export/tflite/rules.h"
#include "export/tflite/short_images.h"
#include "ir/axes.h"

namespace tensorferry::tflite {
namespace {

bool is_dilated(const Window& window) {
  return std::ranges::any_of(window, [](const WindowAxis& axis) { return axis.rate > 1; });
}

bool pads_natively(const Window& window, const Dims& sizes) {
  return window == without_padding(window) || window == same_padded(window, sizes);
}

int8_t padding_of(const Window& window) {
  return std::ranges::any_of(window, [](const WindowAxis& axis) { return axis.is_padded(); })
             ? kSame
             : kValid;
}

/// A node with one spatial axis, as one with two.
Values with_unit_height(Builder& b, const Node& node) {
  Values inputs = node.inputs;
  inputs[0] = b.unsqueeze(inputs[0], 1);
  if (inputs.size() > 1) inputs[1] = b.unsqueeze(inputs[1], 0);
  const Window window = chain({WindowAxis()}, window_of(node));
  return {b.squeeze(b.make(node.op, inputs, with_window(node, window)), {1})};
}

bool has_fixed_filter(const Node& node) {
  return is_static(node.input(1).shape()) && node.input(1).size() != 0;
}

bool can_convolve(const Node& node, DType /*dtype*/) {
  const size_t axes = window_of(node).size();
  return has_fixed_filter(node) && (axes <= 2 || (axes == 3 && node.as<ConvAttrs>().groups == 1));
}

Values adapt_conv(Builder& b, const Node& node) {
  const Window& window = window_of(node);
  if (window.size() == 1) return with_unit_height(b, node);
  if (pads_natively(window, spatial_sizes(node.input(0)))) return {};
  return {conv_with_real_padding(b, node)};
}

Id bias_of(Emitter& e, const Node& node) {
  if (node.inputs.size() > 2) return e.id(node.input(2));
  const int64_t channels = node.type().shape.back().value();
  return e.constant(Tensor::of_reals(DType::kF32, {channels}, Reals(channels)));
}

OperatorOptions window_options(Builtin builtin, const Window& window) {
  const WindowSlots slots = window_slots_of(builtin);
  OperatorOptions options{{slots.padding, padding_of(window)}};
  const auto set = [&](const std::vector<int>& per_axis, int64_t WindowAxis::* setting) {
    for (size_t i = 0; i < per_axis.size(); ++i) options[per_axis[i]] = field(window[i].*setting);
  };
  set(slots.strides, &WindowAxis::stride);
  set(slots.rates, &WindowAxis::rate);
  set(slots.kernel, &WindowAxis::kernel);
  return options;
}

/// In a branch, a failing check would end the run even if the branch is not taken.
Id without_overhang(Emitter& e, const Node& node, Id result) {
  if (!e.is_in_region() || !can_overhang(node)) return result;
  const Dims& shape = node.type().shape;
  return e.op(Builtin::kSlice, {result, e.vector(Dims(shape.size(), 0)), e.vector(shape)},
              node.type());
}

Ids emit_conv(Emitter& e, const Node& node) {
  const Window& window = window_of(node);
  const Value filter = node.input(1);
  const auto convolve = [&](Builtin builtin, Id weights, OperatorOptions options = {}) {
    options.merge(window_options(builtin, window));
    options[activation_slot_of(builtin)] = int8_t{kNoActivation};
    const Id result =
        e.op(builtin, {e.id(node.input(0)), weights, bias_of(e, node)}, node.type(), options);
    return without_overhang(e, node, result);
  };
  if (window.size() == 3) return {convolve(Builtin::kConv3d, e.id(filter))};
  const int64_t groups = node.as<ConvAttrs>().groups;
  if (groups == 1 || filter.dim(-2) != 1) {
    return {convolve(Builtin::kConv2d, e.weights(filter, {3, 0, 1, 2}))};
  }
  const int32_t multiplier = field(filter.dim(-1).value() / groups);
  return {convolve(Builtin::kDepthwiseConv2d, e.weights(filter, {2, 0, 1, 3}),
                   {{DepthwiseConvSlot::kMultiplier, multiplier}})};
}

bool can_convolve_back(const Node& node, DType /*dtype*/) {
  const Window& window = window_of(node);
  return has_fixed_filter(node) && window.size() <= 2 && node.as<ConvAttrs>().groups == 1 &&
         !is_dilated(window);
}

/// Whether the node is the adjoint of a convolution with SAME padding.
bool crops_as_same(const Node& node) {
  for (size_t i = 0; i < window_of(node).size(); ++i) {
    const WindowAxis& axis = window_of(node)[i];
    const Dim size = node.type().shape[i + 1];
    if (axis != axis.same_padded(size) || axis.output_size(size) != node.input(0).dim(i + 1)) {
      return false;
    }
  }
  return true;
}

Values adapt_conv_transpose(Builder& b, const Node& node) {
  const Window& window = window_of(node);
  if (window.size() == 1) return with_unit_height(b, node);
  return needs_cropping(node) ? Values{conv_transpose_then_crop(b, node)} : Values();
}

Ids emit_conv_transpose(Emitter& e, const Node& node) {
  const Window& window = window_of(node);
  Ids inputs{e.vector(node.type().shape), e.weights(node.input(1), {2, 0, 1, 3}),
             e.id(node.input(0))};
  if (node.inputs.size() > 2) inputs.push_back(e.id(node.input(2)));
  return {e.op(Builtin::kTransposeConv, inputs, node.type(),
               window_options(Builtin::kTransposeConv, window))};
}

bool is_plain_pool(const Node& node, DType /*dtype*/) {
  return window_of(node).size() <= 2 && !is_dilated(window_of(node));
}

Values adapt_pool(Builder& b, const Node& node) {
  const Window& window = window_of(node);
  if (window.size() == 1) return with_unit_height(b, node);
  if (pads_natively(window, spatial_sizes(node.input(0)))) return {};
  if (node.op != Op::kMaxPool || !node.input(0).is(Op::kRelu))
    return {pool_with_real_padding(b, node)};
  // Zeros beat nothing here, and XNNPACK pads with nothing else.
  return {b.pool(node.op, pad_for_window(b, node.input(0), window), without_padding(window))};
}

Ids emit_pool(Emitter& e, const Node& node) {
  const Window& window = window_of(node);
  const Builtin builtin = find_rule(node.op)->builtin;
  const Id result = e.op(builtin, e.ids(node.inputs), node.type(), window_options(builtin, window));
  return {without_overhang(e, node, result)};
}

bool can_move_blocks(const Node& node, DType /*dtype*/) { return has_square_block(node); }

Ids emit_blocks(Emitter& e, const Node& node) {
  return {e.op(find_rule(node.op)->builtin, e.ids(node.inputs), node.type(),
               {{BlockSlot::kSize, field(node.as<BlockAttrs>().block.front().value())}})};
}

bool can_resize(const Node& node, DType dtype) {
  const Interpolation interpolation = node.as<ResizeAttrs>().interpolation;
  return node.input(0).rank() == 4 && dtype == node.type().dtype &&
         (interpolation == Interpolation::kNearest || interpolation == Interpolation::kLinear);
}

Ids emit_resize(Emitter& e, const Node& node) {
  const Ids inputs{e.id(node.input(0)), e.vector(node.as<ResizeAttrs>().sizes)};
  const auto resize_as = [&]<typename Slot>(Builtin builtin, Slot /*table*/) {
    const Alignment alignment = node.as<ResizeAttrs>().alignment;
    return e.op(builtin, inputs, node.type(),
                {{Slot::kAlignsCorners, alignment == Alignment::kCorners},
                 {Slot::kHalfPixelCenters, alignment == Alignment::kEdges}});
  };
  return {node.as<ResizeAttrs>().interpolation == Interpolation::kNearest
              ? resize_as(Builtin::kResizeNearestNeighbor, ResizeNearestSlot())
              : resize_as(Builtin::kResizeBilinear, ResizeBilinearSlot())};
}

}  // namespace

bool needs_cropping(const Node& conv_transpose) {
  const Window& window = window_of(conv_transpose);
  return window != without_padding(window) && !crops_as_same(conv_transpose);
}

void add_spatial_rules(Rules& rules) {
  using enum Builtin;
  rules[Op::kConv] = {kConv2d, kFloat, emit_conv, can_convolve, adapt_conv};
  rules[Op::kConvTranspose] = {kTransposeConv, kFloat, emit_conv_transpose, can_convolve_back,
                               adapt_conv_transpose};
  rules[Op::kMaxPool] = {kMaxPool2d, kFloat, emit_pool, is_plain_pool, adapt_pool};
  rules[Op::kAvgPool] = {kAveragePool2d, kFloat, emit_pool, is_plain_pool, adapt_pool};
  rules[Op::kDepthToSpace] = {kDepthToSpace, kMovableBytes & ~kBool, emit_blocks, can_move_blocks};
  rules[Op::kSpaceToDepth] = {kSpaceToDepth, kMovableBytes & ~kBool, emit_blocks, can_move_blocks};
  rules[Op::kResize] = {kResizeBilinear, kFloat, emit_resize, can_resize};
}

}  // namespace tensorferry::tflite

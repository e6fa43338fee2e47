// Convolutions, pools and resizing. TVM takes only fixed amounts of padding, while those of SAME
// depend on the size wherever the stride is above 1.
#include <algorithm>

#include "export/onnx/profiles/tvm/rules.h"
#include "ir/axes.h"
#include "ir/families/spatial.h"

namespace tensorferry::onnx::tvm {
namespace {

constexpr size_t kMostSpatialAxes = 3;

/// Often only the padding at the end varies, as for a kernel of 2 or 4 at stride 2. Then it can
/// always be the most, which is too little for one more position.
Window with_fixed_ends(Window window, const Dims& sizes) {
  for (size_t i = 0; i < window.size(); ++i) {
    WindowAxis& axis = window[i];
    const Bounds low = axis.low.bounds();
    if (axis.high.is_constant() && axis.low.is_constant()) continue;
    if (low.lower != low.upper || axis != axis.same_padded(sizes[i])) continue;
    axis.low = low.lower;
    axis.high = axis.extent() - 1 - low.lower;
  }
  return window;
}

/// Where the start varies too, the padding is made real. That is a fixed Pad and a Slice.
Values adapt_window(Builder& b, const Node& node) {
  const Window& window = window_of(node);
  if (has_static_padding(window)) return find_rule(node.op)->adapt(b, node);
  const Window fixed = with_fixed_ends(window, spatial_sizes(node.input(0)));
  if (has_static_padding(fixed)) return b.make_all(node.op, node.inputs, with_window(node, fixed));
  return {node.op == Op::kConv ? conv_with_real_padding(b, node) : pool_with_real_padding(b, node)};
}

bool can_convolve(const Node& node, DType /*dtype*/, int /*opset*/) {
  return window_of(node).size() <= kMostSpatialAxes && is_static(node.input(1).shape());
}

bool has_fixed_shapes(const Node& node) {
  return is_static(node.input(0).shape()) && is_static(node.type().shape);
}

/// TVM's Resize takes no open size, not even that of the batch.
bool can_resize(const Node& node, DType dtype, int opset) {
  const bool is_nearest = node.as<ResizeAttrs>().interpolation == Interpolation::kNearest;
  return find_rule(node.op)->supports(node, dtype, opset) && (is_nearest || has_fixed_shapes(node));
}

/// The nearest neighbours that Resize would be written for just repeat each pixel.
Values adapt_resize_to_repeats(Builder& b, const Node& node) {
  if (has_fixed_shapes(node)) return find_rule(node.op)->adapt(b, node);
  const Value x = node.input(0);
  const Dims& to = node.type().shape;
  const Value pixels = b.reshape(x, {x.dim(0), x.dim(1), 1, x.dim(2), 1, x.dim(3)});
  Dims blocks = pixels.shape();
  blocks[2] = floor_div(to[1], x.dim(1));
  blocks[4] = floor_div(to[2], x.dim(2));
  return {b.reshape(b.broadcast_to(pixels, blocks), to)};
}

}  // namespace

void change_window_rules(Rules& rules) {
  // This one is written with none of the guards for ONNX Runtime.
  const auto emit_plainly = rules[Op::kConvTranspose].emit;
  for (const Op op : {Op::kConv, Op::kMaxPool, Op::kAvgPool}) {
    rules[op].emit = emit_plainly;
    rules[op].adapt = adapt_window;
  }
  rules[Op::kConv].supports = rules[Op::kConvTranspose].supports = can_convolve;
  rules[Op::kResize].supports = can_resize;
  rules[Op::kResize].adapt = adapt_resize_to_repeats;
  // TVM spells these as their decomposition does, but in its own sizes.
  rules[Op::kDepthToSpace].supports = rules[Op::kSpaceToDepth].supports = never;
}

}  // namespace tensorferry::onnx::tvm

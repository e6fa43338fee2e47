// Colour spaces, and adjustments across the channels of an image. Hue runs from 0 to 1.
#include "import/lowering/arithmetic.h"
#include "import/lowering/reductions.h"
#include "import/tf/registry.h"

namespace tensorferry::tf {
namespace {

using ColorOp = Value (*)(Builder&, const SourceNode&, Value images);

Translator in_full_precision(ColorOp op) {
  return [op](Builder& b, const SourceNode& node) {
    const Value x = node.input(0);
    return b.cast(op(b, node, lowering::widened(b, x)), x.dtype());
  };
}

Value channel(Builder& b, Value images, int64_t index) {
  require(!never_equal(images.dim(-1), 3), "the images have {} channels, not 3",
          images.dim(-1).str());
  return b.slice_axis(images, -1, index, 1);
}

/// Each has a last axis of 1. Chroma is the highest channel less the lowest.
struct Color {
  Value hue;
  Value saturation;
  Value value;
  Value chroma;
};

Color analyse(Builder& b, Value rgb) {
  const Value red = channel(b, rgb, 0);
  const Value green = channel(b, rgb, 1);
  const Value blue = channel(b, rgb, 2);
  const Value value = b.max(b.max(red, green), blue);
  const Value chroma = value - b.min(b.min(red, green), blue);
  const Value cool =
      b.select(b.equal(green, value), (blue - red) / chroma + 2, (red - green) / chroma + 4);
  const Value sixths = b.select(b.equal(red, value), (green - blue) / chroma, cool);
  const Value hue = b.select(b.less(0, chroma), sixths / 6, 0);
  return {b.select(b.less(hue, 0), hue + 1, hue), b.select(b.less(0, value), chroma / value, 0),
          value, chroma};
}

Value to_rgb(Builder& b, Value hue, Value value, Value chroma) {
  const auto per_channel = [&](const Reals& numbers) {
    return b.constant(Tensor::of_reals(hue.dtype(), {3}, numbers));
  };
  // Red is absent around cyan; green and blue are present around themselves.
  const Value distance = b.apply(Op::kAbs, hue * 6 - per_channel({3, 2, 4}));
  const Value lack = distance * per_channel({-1, 1, 1}) + per_channel({2, -1, -1});
  return value - chroma * b.clamp(lack, 0, 1);
}

Value rgb_to_hsv(Builder& b, const SourceNode& /*node*/, Value rgb) {
  const Color color = analyse(b, rgb);
  return b.concat({color.hue, color.saturation, color.value}, -1);
}

Value hsv_to_rgb(Builder& b, const SourceNode& /*node*/, Value hsv) {
  const Value value = channel(b, hsv, 2);
  return to_rgb(b, channel(b, hsv, 0), value, channel(b, hsv, 1) * value);
}

Value adjust_hue(Builder& b, const SourceNode& node, Value rgb) {
  const Color color = analyse(b, rgb);
  const Value hue = color.hue + node.input(1);
  return to_rgb(b, hue - b.apply(Op::kFloor, hue), color.value, color.chroma);
}

Value adjust_saturation(Builder& b, const SourceNode& node, Value rgb) {
  const Color color = analyse(b, rgb);
  const Value saturation = b.clamp(color.saturation * node.input(1), 0, 1);
  return to_rgb(b, color.hue, color.value, saturation * color.value);
}

Value adjust_contrast(Builder& b, const SourceNode& node, Value images) {
  const Value mean = b.reduce(Op::kReduceMean, images, {-3, -2}, true);
  return (images - mean) * node.input(1) + mean;
}

lowering::LocalResponse local_response_of(const SourceNode& node) {
  return {node.integer("depth_radius", 5), node.real("bias", 1), node.real("alpha", 1),
          node.real("beta", 0.5F)};
}

Value local_response_normalization(Builder& b, const SourceNode& node) {
  return lowering::normalize_locally(b, node.input(0), local_response_of(node));
}

Value local_response_gradient(Builder& b, const SourceNode& node) {
  return lowering::local_response_gradient(b, node.input(1), node.input(2), node.input(0),
                                           local_response_of(node));
}

}  // namespace

void register_color_ops(Registry& ops) {
  ops.add("RGBToHSV", in_full_precision(rgb_to_hsv));
  ops.add("HSVToRGB", in_full_precision(hsv_to_rgb));
  ops.add("AdjustHue", in_full_precision(adjust_hue));
  ops.add("AdjustSaturation", in_full_precision(adjust_saturation));
  ops.add("AdjustContrastv2", in_full_precision(adjust_contrast));
  ops.add("LRN", local_response_normalization);
  ops.add("LRNGrad", local_response_gradient);
}

}  // namespace tensorferry::tf

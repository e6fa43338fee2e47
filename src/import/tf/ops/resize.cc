#include "import/lowering/images.h"
#include "import/tf/registry.h"
#include "ir/families/spatial.h"

namespace tensorferry::tf {
namespace {

Alignment alignment_of(const SourceNode& node) {
  return lowering::alignment_from(node.flag("align_corners"), node.flag("half_pixel_centers"));
}

Translator resize_by(Interpolation interpolation) {
  return [interpolation](Builder& b, const SourceNode& node) {
    return lowering::resize_image(b, node.input(0), node.dims(1, {.lower = 1}), interpolation,
                                  alignment_of(node));
  };
}

/// The second operand is the forward op's image, or for the nearest neighbour only its sizes.
Translator gradient_of_resize_by(Interpolation interpolation) {
  return [interpolation](Builder& b, const SourceNode& node) {
    const Dims sizes = interpolation == Interpolation::kNearest ? node.dims(1, {.lower = 1})
                                                                : spatial_sizes(node.input(1));
    const DType dtype = node.input(interpolation == Interpolation::kNearest ? 0 : 1).dtype();
    const Value dy = b.cast(node.input(0), dtype == DType::kF64 ? dtype : node.input(0).dtype());
    return b.cast(lowering::resize_gradient(b, dy, sizes, interpolation, alignment_of(node)),
                  dtype);
  };
}

lowering::Resampling resampling_to(const SourceNode& node, const Dims& sizes) {
  return {sizes, node.input(2), node.input(3), node.text("kernel_type", "lanczos3"),
          node.flag("antialias", true)};
}

Value scale_and_translate(Builder& b, const SourceNode& node) {
  const Value x = b.cast(node.input(0), DType::kF32);
  return lowering::resample(b, x, resampling_to(node, node.dims(1, {.lower = 1})));
}

Value scale_and_translate_gradient(Builder& b, const SourceNode& node) {
  const Value dy = node.input(0);
  return lowering::resample_gradient(b, dy, spatial_sizes(node.input(1)),
                                     resampling_to(node, spatial_sizes(dy)));
}

}  // namespace

void register_resize_ops(Registry& ops) {
  ops.add("ResizeNearestNeighbor", resize_by(Interpolation::kNearest));
  ops.add("ResizeBilinear", resize_by(Interpolation::kLinear));
  ops.add("ResizeBicubic", resize_by(Interpolation::kCubic));
  ops.add("ResizeArea", resize_by(Interpolation::kArea));
  ops.add("ScaleAndTranslate", scale_and_translate);
  ops.add("ResizeNearestNeighborGrad", gradient_of_resize_by(Interpolation::kNearest));
  ops.add("ResizeBilinearGrad", gradient_of_resize_by(Interpolation::kLinear));
  ops.add("ResizeBicubicGrad", gradient_of_resize_by(Interpolation::kCubic));
  ops.add("ScaleAndTranslateGrad", scale_and_translate_gradient);
}

}  // namespace tensorferry::tf

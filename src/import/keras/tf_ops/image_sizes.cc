// The functions of tf.image that resize, crop, pad and turn images, and those on boxes.
#include "import/keras/functions/arrays.h"
#include "import/keras/functions/pictures.h"
#include "import/keras/images.h"
#include "import/keras/tf_ops/functions.h"
#include "ir/families/spatial.h"

namespace tensorferry::keras {
namespace {

Dims whole_sizes(Builder& b, Value sizes) {
  return b.dims_of(b.cast(sizes, DType::kI32), {.lower = 0});
}

Value resized(Builder& b, const Invocation& call, Value x, const Dims& sizes) {
  require(sizes.size() == 2, "it cannot resize to {}", to_string(sizes));
  return resize_by_name(b, x, sizes, call["method"].text(), call["antialias"].flag());
}

Dims sizes_asked(Builder& b, const Invocation& call, Value x) {
  if (!call["preserve_aspect_ratio"].flag()) return call["size"].dims({.lower = 1});
  const Value own = b.vector(spatial_sizes(x), DType::kF32);
  const Value scale = b.reduce(Op::kReduceMin, call["size"].as(DType::kF32) / own, {0});
  return whole_sizes(b, b.apply(Op::kRound, scale * own));
}

Value resize_images(Builder& b, const Invocation& call, Value x) {
  return resized(b, call, x, sizes_asked(b, call, x));
}

/// TensorFlow 1 numbers its methods, and leaves an image of the right size as it is.
Value resize_as_of_old(Builder& b, const Invocation& call, Value x) {
  static const std::map<Json, std::string_view> kOps{{0, "ResizeBilinear"},
                                                     {"bilinear", "ResizeBilinear"},
                                                     {1, "ResizeNearestNeighbor"},
                                                     {"nearest", "ResizeNearestNeighbor"},
                                                     {2, "ResizeBicubic"},
                                                     {"bicubic", "ResizeBicubic"},
                                                     {3, "ResizeArea"},
                                                     {"area", "ResizeArea"}};
  require(kOps.contains(call["method"].constant()), "its method is not known");
  const Dims sizes = sizes_asked(b, call, x);
  if (is_static(sizes) && sizes == spatial_sizes(x)) return x;
  return tensorflow_value(call.layer(), kOps.at(call["method"].constant()), {x, b.vector(sizes)},
                          {{"align_corners", call["align_corners"].flag()}});
}

Dims target_sizes(const Invocation& call) {
  return {call["target_height"].size(), call["target_width"].size()};
}

/// `x` at these offsets in images of these sizes. A negative offset cuts it.
Value placed(Builder& b, Value x, const Dims& offsets, const Dims& sizes) {
  for (const int axis : {1, 2}) {
    x = pad_or_crop(b, x, axis, offsets[axis - 1],
                    sizes[axis - 1] - offsets[axis - 1] - x.dim(axis));
  }
  return b.assume(x, {x.dim(0), sizes[0], sizes[1], x.dim(3)});
}

Value resize_with_pad(Builder& b, const Invocation& call, Value x) {
  const Value own = b.vector(spatial_sizes(x), DType::kF32);
  const Value target = b.vector(target_sizes(call), DType::kF32);
  const Value sizes = own / b.reduce(Op::kReduceMax, own / target, {0});
  const Value y = resized(b, call, x, whole_sizes(b, sizes));
  return placed(b, y, whole_sizes(b, b.max((target - sizes) / 2, 0)), target_sizes(call));
}

Value crop_or_pad(Builder& b, const Invocation& call, Value x) {
  const Dims sizes = target_sizes(call);
  const auto offset = [](Dim spare) {
    return floor_div(max(spare, 0), 2) - floor_div(max(-spare, 0), 2);
  };
  return placed(b, x, {offset(sizes[0] - x.dim(1)), offset(sizes[1] - x.dim(2))}, sizes);
}

Value crop_to_box(Builder& b, const Invocation& call, Value x) {
  const Dims sizes = target_sizes(call);
  const Dim top = call["offset_height"].size();
  return crop_box(b, x, top, call["offset_width"].size(), sizes[0], sizes[1]);
}

Value pad_to_box(Builder& b, const Invocation& call, Value x) {
  const Dims offsets{call["offset_height"].size(), call["offset_width"].size()};
  return placed(b, x, offsets, target_sizes(call));
}

Value central_crop(Builder& b, const Invocation& call, Value x) {
  const Value own = b.vector(spatial_sizes(x), DType::kF64);
  const Dims margins = whole_sizes(b, (own - own * call["central_fraction"].real()) / 2);
  return crop_box(b, x, margins[0], margins[1], x.dim(1) - 2 * margins[0],
                  x.dim(2) - 2 * margins[1]);
}

template <int kAxis>
Value flipped(Builder& b, const Invocation& /*call*/, Value x) {
  return b.reverse(x, {kAxis});
}

Value mirrored_diagonally(Builder& b, const Invocation& /*call*/, Value x) {
  return b.move_axis(x, 1, 2);
}

Value rotated(Builder& b, const Invocation& call, Value x) {
  return quarter_turns(b, x, call["k"].integer(), 1, 2);
}

}  // namespace

void register_image_size_functions(Registry& tf) {
  define(tf, "image.resize",
         "images, size, method=bilinear, preserve_aspect_ratio=False, antialias=False",
         on_pictures(resize_images));
  define(tf, "image.resize_with_pad",
         "image, target_height, target_width, method=bilinear, antialias=False",
         on_pictures(resize_with_pad));
  define(tf, "compat.v1.image.resize compat.v1.image.resize_images",
         "images, size, method=0, align_corners=False, preserve_aspect_ratio=False",
         on_pictures(resize_as_of_old));
  constexpr std::string_view kOld =
      "images, size:own, *, align_corners=False, half_pixel_centers=None";
  define_op(tf, "compat.v1.image.resize_area", "ResizeArea", kOld);
  define_op(tf, "compat.v1.image.resize_bicubic", "ResizeBicubic", kOld);
  define_op(tf, "compat.v1.image.resize_bilinear", "ResizeBilinear", kOld);
  define_op(tf, "compat.v1.image.resize_nearest_neighbor", "ResizeNearestNeighbor", kOld);
  define_op(tf, "image.crop_and_resize compat.v1.image.crop_and_resize", "CropAndResize",
            "image, boxes:float, box_indices|box_ind:own, crop_size:own, *, method=bilinear, "
            "extrapolation_value=0");

  constexpr std::string_view kBox =
      "image, offset_height, offset_width, target_height, target_width";
  define(tf, "image.crop_to_bounding_box", kBox, on_pictures(crop_to_box));
  define(tf, "image.pad_to_bounding_box", kBox, on_pictures(pad_to_box));
  define(tf, "image.resize_with_crop_or_pad", "image, target_height, target_width",
         on_pictures(crop_or_pad));
  define(tf, "image.central_crop", "image, central_fraction", on_pictures(central_crop));
  define(tf, "image.flip_left_right", "image", on_pictures(flipped<2>));
  define(tf, "image.flip_up_down", "image", on_pictures(flipped<1>));
  define(tf, "image.rot90", "image, k=1", on_pictures(rotated));
  define(tf, "image.transpose", "image", on_pictures(mirrored_diagonally));

  define_op(tf, "image.non_max_suppression", "NonMaxSuppressionV3",
            "boxes, scores, max_output_size:own, iou_threshold=0.5, score_threshold=-inf");
  define_op(tf, "image.non_max_suppression_with_scores", "NonMaxSuppressionV5",
            "boxes, scores, max_output_size:own, iou_threshold=0.5, score_threshold=-inf, "
            "soft_nms_sigma=0.0");
  define_op(tf, "image.combined_non_max_suppression", "CombinedNonMaxSuppression",
            "boxes, scores, max_output_size_per_class:own, max_total_size:own, iou_threshold=0.5, "
            "score_threshold=-inf, *, pad_per_class=False, clip_boxes=True");
}

}  // namespace tensorferry::keras

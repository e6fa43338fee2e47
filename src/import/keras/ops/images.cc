// The operations of keras.ops.image that keep each pixel's place, or only crop and scale.
#include "import/keras/functions/invocation.h"
#include "import/keras/functions/pictures.h"
#include "import/keras/ops/promotion.h"

namespace tensorferry::keras {
namespace {

Value to_grayscale(Builder& b, const Invocation& /*call*/, Value x) {
  return x.dim(3) == 1 ? x : b.cast(luminance(b, to_float(b, x)), x.dtype());
}

Value to_hsv(Builder& /*b*/, const Invocation& call, Value x) {
  return tensorflow_value(call.layer(), "RGBToHSV", {x});
}

Value from_hsv(Builder& /*b*/, const Invocation& call, Value x) {
  return tensorflow_value(call.layer(), "HSVToRGB", {x});
}

Value resize_to_size(Builder& b, const Invocation& call, Value x) {
  return resize_pictures(b, call.layer(), x, call["size"].sizes());
}

/// Of the margins before and after an axis, one may be None. `total` then gives their sum.
std::pair<Dim, Dim> margins_of(const Parameter& before, const Parameter& after,
                               const std::function<Dim()>& total) {
  if (before.is_none()) return {total() - after.size(), after.size()};
  return {before.size(), after.is_none() ? total() - before.size() : after.size()};
}

Value pad_images(Builder& b, const Invocation& call, Value x) {
  const auto [top, bottom] = margins_of(call["top_padding"], call["bottom_padding"],
                                        [&] { return call["target_height"].size() - x.dim(1); });
  const auto [left, right] = margins_of(call["left_padding"], call["right_padding"],
                                        [&] { return call["target_width"].size() - x.dim(2); });
  return b.pad(x, {0, top, left, 0}, {0, bottom, right, 0});
}

Value crop_images(Builder& b, const Invocation& call, Value x) {
  const auto [top, bottom] = margins_of(call["top_cropping"], call["bottom_cropping"],
                                        [&] { return x.dim(1) - call["target_height"].size(); });
  const auto [left, right] = margins_of(call["left_cropping"], call["right_cropping"],
                                        [&] { return x.dim(2) - call["target_width"].size(); });
  return crop_box(b, x, top, left, x.dim(1) - top - bottom, x.dim(2) - left - right);
}

Value gaussian_blur(Builder& b, const Invocation& call, Value x) {
  const Ints sizes = call.layer().for_each_axis("kernel_size", 2, 3);
  const Parameters sigmas = call["sigma"].items();
  require(sigmas.size() == 1 || sigmas.size() == 2, "its sigma is no pair");
  const Value down = gaussian_weights(b, x.dtype(), sizes[0], sigmas.front().real());
  const Value across = gaussian_weights(b, x.dtype(), sizes[1], sigmas.back().real());
  return filter_channels(b, x, b.unsqueeze(b.unsqueeze(down, 1) * across, -1), true);
}

Value edges(Builder& b, const Invocation& /*call*/, Value x) { return sobel_edges(b, x); }

Value similarity(Builder& b, const Invocation& call, Value given) {
  const Value x = to_float(b, given);
  const Value y = Pictures(b, call["image2"].as(x.dtype()), call.layer()).batch();
  const Similarity settings{call["max_val"].real(), call["filter_size"].integer(),
                            call["filter_sigma"].real(), call["k1"].real(), call["k2"].real()};
  return b.cast(structural_similarity(b, x, y, settings), given.dtype());
}

}  // namespace

void register_image_operations(Registry& ops) {
  constexpr std::string_view kImages = "images|image, data_format=None";
  define(ops, "HSVToRGB", kImages, on_pictures(from_hsv));
  define(ops, "RGBToGrayscale", kImages, on_pictures(to_grayscale));
  define(ops, "RGBToHSV", kImages, on_pictures(to_hsv));
  define(ops, "SobelEdges", kImages, on_pictures(edges));
  define(ops, "Resize",
         "images|image, size, interpolation=bilinear, antialias=False, crop_to_aspect_ratio=False, "
         "pad_to_aspect_ratio=False, fill_mode=constant, fill_value=0.0, data_format=None",
         on_pictures(resize_to_size));
  define(ops, "PadImages",
         "images, top_padding=None, left_padding=None, bottom_padding=None, right_padding=None, "
         "target_height=None, target_width=None, data_format=None",
         on_pictures(pad_images));
  define(ops, "CropImages",
         "images, top_cropping=None, left_cropping=None, bottom_cropping=None, "
         "right_cropping=None, target_height=None, target_width=None, data_format=None",
         on_pictures(crop_images));
  define(ops, "GaussianBlur", "images, kernel_size=3, sigma=1.0, data_format=None",
         on_pictures(gaussian_blur));
  define(ops, "SSIM",
         "image1, image2, max_val=1.0, filter_size=11, filter_sigma=1.5, k1=0.01, k2=0.03, "
         "data_format=None",
         on_pictures(similarity));
}

}  // namespace tensorferry::keras

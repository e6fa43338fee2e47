// The functions of tf.image that change or measure the values of pixels. Integers stand for shares
// of their dtype's highest value.
#include "import/keras/functions/arrays.h"
#include "import/keras/functions/casts.h"
#include "import/keras/functions/pictures.h"
#include "import/keras/normalization.h"
#include "import/keras/tf_ops/functions.h"
#include "ir/extremes.h"

namespace tensorferry::keras {
namespace {

double full_scale(DType dtype) { return highest_of(dtype).reals().front(); }

Value with_image_dtype(Builder& b, Value x, DType dtype, bool saturates = true) {
  const auto cast = [&](Value y) {
    return saturates ? saturating_cast(b, y, dtype) : b.cast(y, dtype);
  };
  if (x.dtype() == dtype || (is_float(x.dtype()) && is_float(dtype))) return b.cast(x, dtype);
  if (is_float(dtype)) return b.cast(x, dtype) * (1 / full_scale(x.dtype()));
  if (is_float(x.dtype())) return cast(x * (full_scale(dtype) + 0.5));
  const double ratio = (full_scale(dtype) + 1) / (full_scale(x.dtype()) + 1);
  return ratio < 1 ? cast(b.apply(Op::kFloorDiv, x, 1 / ratio)) : cast(x) * ratio;
}

Value convert_image_dtype(Builder& b, const Invocation& call) {
  return with_image_dtype(b, call.input(), call["dtype"].dtype(), call["saturate"].flag());
}

/// The `function` takes and gives floats.
Implementation in_floats(OnPictures function) {
  return [=](Builder& b, const Invocation& call) {
    const Value x = call.input();
    const DType dtype = x.dtype() == DType::kF16 ? x.dtype() : DType::kF32;
    return with_image_dtype(b, function(b, call, with_image_dtype(b, x, dtype)), x.dtype());
  };
}

Value adjusted_by(const Invocation& call, std::string_view op, Value x) {
  return tensorflow_value(call.layer(), op, {x, call[1].as(DType::kF32)});
}

Value to_grayscale(Builder& b, const Invocation& /*call*/, Value x) { return luminance(b, x); }

Value from_grayscale(Builder& b, const Invocation& call) {
  return b.concat(Values(3, call.input()), -1);
}

/// A matrix with a row for each channel of the input.
Implementation mixing_channels(const Reals& weights) {
  return [=](Builder& b, const Invocation& call) {
    const Value x = call.input();
    return tensordot(b, x, b.constant(Tensor::of_reals(x.dtype(), {3, 3}, weights)), {-1}, {0});
  };
}

Value standardize(Builder& b, const Invocation& call) {
  const Value x = call[0].as(DType::kF32);
  const Ints axes{-3, -2, -1};
  const Value least = b.apply(Op::kRsqrt, b.scalar(DType::kF32, x.dim(-3) * x.dim(-2) * x.dim(-1)));
  const Value deviation = b.max(b.apply(Op::kSqrt, variance_over(b, x, axes)), least);
  return (x - mean_over(b, x, axes)) / deviation;
}

Value image_edges(Builder& b, const Invocation& /*call*/, Value x) { return sobel_edges(b, x); }

Values image_gradients(Builder& b, const Invocation& call) {
  const auto along_axis = [&](int64_t axis) {
    return b.pad_axis(differences(b, call.input(), axis), axis, 0, 1);
  };
  return {along_axis(1), along_axis(2)};
}

Value total_variation(Builder& b, const Invocation& /*call*/, Value x) {
  const auto along_axis = [&](int64_t axis) {
    return b.reduce(Op::kReduceSum, b.apply(Op::kAbs, differences(b, x, axis)), {1, 2, 3});
  };
  const Value down = along_axis(1);
  return down + along_axis(2);
}

/// Both images and their highest value, as float32.
Values images_to_compare(Builder& b, const Invocation& call) {
  Values given = reals_of(alike(b, call.first(3)));
  for (Value& x : given) x = with_image_dtype(b, x, DType::kF32);
  return given;
}

Value psnr(Builder& b, const Invocation& call) {
  const Values given = images_to_compare(b, call);
  return peak_signal_to_noise(b, given[0], given[1], given[2], {-3, -2, -1});
}

Value ssim(Builder& b, const Invocation& call) {
  const Values given = images_to_compare(b, call);
  require(!call["return_index_map"].flag(), "return_index_map is not supported");
  require(given[2].single_number().has_value(), "max_val must be a constant");
  const Similarity settings{given[2].single_number().value_or(0), call["filter_size"].integer(),
                            call["filter_sigma"].real(), call["k1"].real(), call["k2"].real()};
  const Pictures first(b, given[0], call.layer());
  return first.restore(structural_similarity(
      b, first.batch(), Pictures(b, given[1], call.layer()).batch(), settings));
}

void register_colour_functions(Registry& tf) {
  const auto adjustment = [&](std::string_view name, std::string_view signature,
                              OnPictures function) {
    define(tf, name, signature, in_floats(function));
  };
  adjustment(
      "image.adjust_brightness", "image, delta",
      [](Builder& /*b*/, const Invocation& call, Value x) { return x + call[1].as(x.dtype()); });
  adjustment("image.adjust_contrast", "images, contrast_factor",
             [](Builder& /*b*/, const Invocation& call, Value x) {
               return adjusted_by(call, "AdjustContrastv2", x);
             });
  adjustment("image.adjust_hue", "image, delta",
             [](Builder& /*b*/, const Invocation& call, Value x) {
               return adjusted_by(call, "AdjustHue", x);
             });
  adjustment("image.adjust_saturation", "image, saturation_factor",
             [](Builder& /*b*/, const Invocation& call, Value x) {
               return adjusted_by(call, "AdjustSaturation", x);
             });
  adjustment("image.adjust_gamma", "image, gamma=1, gain=1",
             [](Builder& b, const Invocation& call, Value x) {
               const Value curved = b.apply(Op::kPow, x, call["gamma"].as(x.dtype()));
               return curved * call["gain"].as(x.dtype());
             });
  adjustment("image.rgb_to_grayscale", "images", to_grayscale);
  define(tf, "image.grayscale_to_rgb", "images", from_grayscale);
  define_op(tf, "image.hsv_to_rgb", "HSVToRGB", "images");
  define_op(tf, "image.rgb_to_hsv", "RGBToHSV", "images");
  // clang-format off
  define(tf, "image.rgb_to_yiq", "images", mixing_channels({
      0.299, 0.59590059, 0.2115,  0.587, -0.27455667, -0.52273617,  0.114, -0.32134392, 0.31119955}));
  define(tf, "image.yiq_to_rgb", "images", mixing_channels({
      1, 1, 1,  0.95598634, -0.27201283, -1.10674021,  0.6208248, -0.64720424, 1.70423049}));
  define(tf, "image.rgb_to_yuv", "images", mixing_channels({
      0.299, -0.14714119, 0.61497538,  0.587, -0.28886916, -0.51496512,
      0.114, 0.43601035, -0.10001026}));
  define(tf, "image.yuv_to_rgb", "images", mixing_channels({
      1, 1, 1,  0, -0.394642334, 2.03206185,  1.13988303, -0.58062185, 0}));
  // clang-format on
  define(tf, "image.convert_image_dtype", "image, dtype, saturate=False", convert_image_dtype);
  define(tf, "image.per_image_standardization", "image", standardize);
}

}  // namespace

void register_image_value_functions(Registry& tf) {
  register_colour_functions(tf);
  define(tf, "image.image_gradients", "image", image_gradients);
  define(tf, "image.psnr", "a, b, max_val", psnr);
  define(tf, "image.sobel_edges", "image", on_pictures(image_edges));
  define(tf, "image.ssim",
         "img1, img2, max_val, filter_size=11, filter_sigma=1.5, k1=0.01, k2=0.03, "
         "return_index_map=False",
         ssim, "no return_index_map");
  define(tf, "image.total_variation", "images", on_pictures(total_variation));
}

}  // namespace tensorferry::keras

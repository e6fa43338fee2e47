// Resize and Upsample. Places are computed in float32 and in ONNX Runtime's order, since their
// rounding decides which pixel is the nearest.
#include <algorithm>

#include "import/onnx/axes.h"
#include "import/onnx/registry.h"
#include "import/onnx/resized_axes.h"
#include "ir/axes.h"
#include "ir/families/quantization.h"
#include "ir/families/sampling.h"

namespace tensorferry::onnx {
namespace {

class Resizer {
 public:
  Resizer(Builder& b, const SourceNode& node)
      : b_(b),
        mode_(node.choice("mode", {"nearest", "linear", "bilinear", "cubic"})),
        transform_(node.opset() < 11
                       ? "asymmetric"
                       : node.choice("coordinate_transformation_mode",
                                     {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel",
                                      "align_corners", "asymmetric", "tf_half_pixel_for_nn",
                                      "tf_crop_and_resize"})),
        rounding_(node.opset() < 11
                      ? ""
                      : node.choice("nearest_mode",
                                    {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"})),
        cubic_slope_(node.real("cubic_coeff_a", -0.75)),
        filler_(node.real("extrapolation_value", 0)),
        antialias_(node.flag("antialias")),
        excludes_outside_(node.flag("exclude_outside")),
        axes_(resized_axes(b, node, crops())) {}

  [[nodiscard]] Value resized(Value x) const {
    if (axes_.empty()) return x;
    if (mode_ == "nearest") return moved_or_mixed(x);
    const DType dtype = x.dtype();
    Value y = moved_or_mixed(dtype == DType::kF64 ? x : b_.cast(x, DType::kF32));
    if (is_integer(dtype) && size_of(dtype) <= 2) {
      const auto [lowest, highest] = integer_range(dtype);
      y = b_.clamp(y, lowest, highest);
    }
    return b_.cast(y, dtype);
  }

 private:
  [[nodiscard]] bool crops() const { return transform_ == "tf_crop_and_resize"; }
  [[nodiscard]] bool centres_pixels() const {
    return transform_ == "half_pixel" || transform_ == "pytorch_half_pixel" ||
           transform_ == "half_pixel_symmetric";
  }

  [[nodiscard]] Value moved_or_mixed(Value x) const {
    if (const Value whole = as_one_op(x)) return whole;
    Value is_outside;
    for (const ResizedAxis& axis : axes_) {
      const Value at = places(axis);
      x = mode_ == "nearest" ? nearest(x, axis, at) : filtered(x, axis, at);
      if (!crops()) continue;
      const Value beyond =
          along(b_, b_.less(at, 0) | b_.less(axis.from - 1, at), axis.axis, x.rank());
      is_outside = is_outside ? is_outside | beyond : beyond;
    }
    return is_outside ? b_.select(is_outside, filler_, x) : x;
  }

  /// Whether the IR's resize does the same along this axis.
  [[nodiscard]] bool is_usual(const ResizedAxis& axis) const {
    if (mode_ == "cubic" || antialias_) return false;
    if (mode_ != "nearest") {
      return transform_ == "align_corners" ||
             (axis.scale_is_ratio && (centres_pixels() || transform_ == "asymmetric"));
    }
    const Dim factor = missing_factor(axis.to, axis.from);
    if (!axis.scale_is_ratio || !factor.is_constant() || axis.from * factor != axis.to)
      return false;
    return centres_pixels()
               ? rounding_.starts_with("round")
               : transform_ == "asymmetric" && (rounding_ == "floor" || rounding_.empty());
  }

  /// A null Value unless the axes are the spatial ones of images in either layout.
  [[nodiscard]] Value as_one_op(Value x) const {
    const auto resizes = [&](int64_t axis) {
      return std::ranges::count(axes_, axis, &ResizedAxis::axis) > 0;
    };
    const int64_t channels = resizes(1) ? x.rank() - 1 : 1;
    if (x.rank() < 3 || resizes(0) || resizes(channels) || x.dtype() == DType::kF64 ||
        !std::ranges::all_of(axes_, [&](const ResizedAxis& axis) { return is_usual(axis); })) {
      return {};
    }
    Dims sizes = x.shape();
    for (const ResizedAxis& axis : axes_) {
      sizes[axis.axis] = axis.to;
      // For a single pixel, PyTorch's exporter asks for the first and not for the middle.
      if (transform_ == "pytorch_half_pixel" && !never_equal(axis.to, 1) &&
          !always_le(axis.from, axis.to)) {
        x = b_.slice_axis(x, axis.axis, 0, b_.opaque_size(if_less(axis.to, 2, 1, axis.from)));
      }
    }
    const Alignment alignment = mode_ == "nearest" || centres_pixels() ? Alignment::kEdges
                                : transform_ == "asymmetric"           ? Alignment::kOrigin
                                                                       : Alignment::kCorners;
    const Value images =
        resize(b_, b_.move_axis(x, channels, -1), pick(sizes, other_axes({0, channels}, x.rank())),
               mode_ == "nearest" ? Interpolation::kNearest : Interpolation::kLinear, alignment);
    return b_.move_axis(images, -1, channels);
  }

  /// Where each pixel of the result lies in the source.
  [[nodiscard]] Value places(const ResizedAxis& axis) const {
    const Value counter = b_.iota(axis.to, DType::kF32);
    const Dim last = axis.from - 1;
    const Dim steps = max(axis.to - 1, 1);
    const Value has_several = b_.less(1, b_.scalar(DType::kI64, axis.to));
    if (transform_ == "asymmetric") return counter / axis.scale;
    if (transform_ == "align_corners") return counter * last / steps;
    if (crops()) {
      const Value first = axis.start * last;
      const Value spread = first + counter * (axis.end - axis.start) * last / steps;
      return b_.select(has_several, spread, (axis.start + axis.end) * 0.5 * last);
    }
    const Value centres = (counter + 0.5) / axis.scale;
    if (transform_ == "tf_half_pixel_for_nn") return centres;
    if (transform_ == "half_pixel") return centres - 0.5;
    if (transform_ == "pytorch_half_pixel") return b_.select(has_several, centres - 0.5, 0);
    const Value left_over = 1 - axis.to / (axis.scale * axis.from);
    const Value offset = left_over * (b_.scalar(DType::kF32, axis.from) / 2);
    if (mode_ != "nearest" || axis.scale_is_ratio) return offset + centres - 0.5;
    // Symmetry puts places right between two pixels, and ONNX Runtime decides those in float64.
    const auto wide = [&](Value x) { return b_.cast(x, DType::kF64); };
    const Value stretched = (b_.iota(axis.to, DType::kF64) + 0.5) / wide(axis.scale);
    return b_.cast(wide(offset) + stretched - 0.5, DType::kF32);
  }

  [[nodiscard]] Value nearest(Value x, const ResizedAxis& axis, Value at) const {
    const Value below = b_.apply(Op::kFloor, at);
    const Value fraction = at - below;
    Value goes_up = b_.less(0, fraction);
    // ONNX Runtime takes what is this near to the middle for a tie.
    constexpr double kTie = 1e-6;
    if (rounding_ == "round_prefer_floor") goes_up = b_.less(kTie, fraction - 0.5);
    if (rounding_ == "round_prefer_ceil") goes_up = b_.less_equal(-kTie, fraction - 0.5);
    // Before opset 11, ONNX Runtime rounds up where it shrinks.
    if (rounding_.empty()) goes_up = goes_up & b_.less(axis.scale, 1);
    const Value whole = rounding_ == "floor" ? below : below + b_.cast(goes_up, DType::kF32);
    return b_.gather(x, clamped_index(b_, whole, axis.from), axis.axis);
  }

  /// Antialiasing widens the filter by as much as the axis shrinks.
  [[nodiscard]] Value filtered(Value x, const ResizedAxis& axis, Value at) const {
    const Value squeeze = antialias_ ? b_.min(axis.scale, 1) : b_.scalar(DType::kF32, 1);
    const Dim reach = floored_size(b_, b_.apply(Op::kCeil, (mode_ == "cubic" ? 2 : 1) / squeeze));
    const Value centres = b_.unsqueeze(at, 1);
    const Value offsets = b_.iota(2 * reach, DType::kF32) - (reach - 1);
    const Value taps = b_.apply(Op::kFloor, centres) + offsets;
    const Value distance = b_.apply(Op::kAbs, taps - centres) * squeeze;
    Value weights =
        mode_ == "cubic" ? cubic_kernel(b_, distance, cubic_slope_) : b_.max(1 - distance, 0);
    if (excludes_outside_) {
      weights = b_.select(b_.less(taps, 0) | b_.less(axis.from - 1, taps), 0, weights);
    }
    if (excludes_outside_ || antialias_) weights = normalized_weights(b_, weights);
    return weighted_taps(b_, x, axis.axis, taps, b_.cast(weights, x.dtype()));
  }

  Builder& b_;
  std::string_view mode_;
  std::string_view transform_;
  /// Empty before opset 11.
  std::string_view rounding_;
  double cubic_slope_;
  double filler_;
  bool antialias_;
  bool excludes_outside_;
  std::vector<ResizedAxis> axes_;
};

Value resize_axes(Builder& b, const SourceNode& node) {
  return Resizer(b, node).resized(node.input(0));
}

}  // namespace

void register_resize(Registry& ops) {
  // The policy matters only to sizes, and is read with them.
  ops.add("Resize", resize_axes, {.harmless = {"keep_aspect_ratio_policy"}});
  ops.add("Upsample", resize_axes);
}

}  // namespace tensorferry::onnx

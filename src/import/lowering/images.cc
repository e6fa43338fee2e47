#include "import/lowering/images.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

#include "ir/families/resizing.h"
#include "support/errors.h"

namespace tensorferry::lowering {
namespace {

/// A filter's weight at a distance from its centre, which is 0 beyond `radius`.
struct Filter {
  double radius;
  Value (*weight)(Builder&, Value distance, double radius);
};

Value lanczos(Builder& b, Value distance, double radius) {
  const Value angle = distance * std::numbers::pi;
  const Value wave =
      radius * b.apply(Op::kSin, angle) * b.apply(Op::kSin, angle / radius) / (angle * angle);
  return b.select(b.less(radius, distance), 0, b.select(b.less_equal(distance, 1e-3), 1, wave));
}

Value gaussian(Builder& b, Value distance, double radius) {
  const double sigma = radius / 3;
  const Value bell = b.apply(Op::kExp, distance * distance / (-2 * sigma * sigma));
  return b.select(b.less(distance, radius), bell, 0);
}

Value box(Builder& b, Value distance, double radius) {
  return (b.apply(Op::kSign, radius - distance) + 1) / 2;
}

Value triangle(Builder& b, Value distance, double radius) { return b.max(radius - distance, 0); }

Value keys_cubic(Builder& b, Value distance, double /*radius*/) {
  return cubic_kernel(b, distance, -0.5);
}

Value mitchell_cubic(Builder& b, Value distance, double radius) {
  const Value inner = (7.0 / 6 * distance - 2) * distance * distance + 8.0 / 9;
  const Value rest = b.max(radius - distance, 0);
  return b.select(b.less(distance, 1), inner, rest * rest * (7.0 / 18 * rest - 1.0 / 3));
}

Filter filter_named(std::string name) {
  static const std::map<std::string, Filter> kFilters{{"lanczos1", {1, lanczos}},
                                                      {"lanczos3", {3, lanczos}},
                                                      {"lanczos5", {5, lanczos}},
                                                      {"gaussian", {1.5, gaussian}},
                                                      {"box", {0.5, box}},
                                                      {"triangle", {1, triangle}},
                                                      {"keyscubic", {2, keys_cubic}},
                                                      {"mitchellcubic", {2, mitchell_cubic}}};
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
  require(kFilters.contains(name), "there is no kernel_type '{}'", name);
  return kFilters.at(name);
}

Taps filter_taps(Builder& b, const Resampling& to, int64_t axis, Dim length) {
  const Dim size = to.sizes[axis - 1];
  const Filter filter = filter_named(to.filter);
  const Value step = b.apply(Op::kReciprocal, b.take(to.scales, 0, axis - 1));
  const Value shift = step * b.take(to.shifts, 0, axis - 1);
  const Value centres = b.unsqueeze((b.iota(size, DType::kF32) + 0.5) * step - shift, 1);
  const Value stretch = to.antialias ? b.max(step, 1) : b.scalar(DType::kF32, 1);
  const Value reach = stretch * filter.radius;

  // One spare tap at each end, since rounding decides whether the outermost ones count.
  const Value span = b.cast(b.apply(Op::kCeil, reach * 2), DType::kI64) + 2;
  const Dim tap_count = min(b.dims_of(b.reshape(span, {}), {.lower = 1}).front(), length);
  const Value first = b.max(b.apply(Op::kFloor, centres - reach - 0.5), 0);
  const Value taps = first + b.iota(tap_count, DType::kF32);
  const Value distance =
      b.apply(Op::kAbs, (taps + 0.5 - centres) * b.apply(Op::kReciprocal, stretch));
  const Value counts =
      b.less(taps, length) & b.less_equal(0, centres) & b.less_equal(centres, length);
  const Value weights = b.select(counts, filter.weight(b, distance, filter.radius), 0);
  return {taps, normalized_weights(b, weights)};
}

/// [images, classes * boxes]: the scores of the boxes that each class keeps, and -inf elsewhere.
/// `boxes` is [images, 1 or classes, boxes, 4].
Value kept_scores(Builder& b, const Suppression& each, Value boxes) {
  const Value scores = b.transpose(each.scores, {0, 2, 1});
  const Dim images = scores.dim(0);
  const Dim classes = scores.dim(1);
  const Dim count = scores.dim(2);
  // A class with boxes of its own is like an image of its own.
  const bool shared = boxes.dim(1) == 1;
  const Dim sets = shared ? images : images * classes;
  if (!shared) boxes = b.broadcast_to(boxes, {images, classes, count, 4});
  const Value grouped = shared ? scores : b.reshape(scores, {sets, 1, count});
  const Value kept = suppress(b, {b.reshape(boxes, {sets, count, 4}), grouped, each.limit,
                                  each.iou_threshold, each.score_threshold})
                         .front();
  const Value none = b.full(DType::kF32, grouped.shape(), -HUGE_VAL);
  return b.reshape(b.scatter_nd(none, kept, b.gather_nd(grouped, kept)), {images, classes * count});
}

/// [images, places, 4]: the boxes at `rows` of each image, and zeros where `is_box` is false.
Value boxes_at(Builder& b, Value boxes, Value rows, Value is_box) {
  const Dim per_image = boxes.dim(1) * boxes.dim(2);
  const Dim total = boxes.dim(0) * per_image;
  const Value table = b.pad_axis(b.reshape(boxes, {total, 4}), 0, 0, 1);
  const Value first = b.unsqueeze(b.iota(boxes.dim(0)) * per_image, 1);
  return b.gather(table,
                  b.select(is_box, first + b.apply(Op::kRem, rows, max(per_image, 1)), total), 0);
}

}  // namespace

Alignment alignment_from(bool align_corners, bool half_pixel_centers) {
  require(!align_corners || !half_pixel_centers,
          "align_corners and half_pixel_centers are both set");
  if (align_corners) return Alignment::kCorners;
  return half_pixel_centers ? Alignment::kEdges : Alignment::kOrigin;
}

Value resize_image(Builder& b, Value x, const Dims& sizes, Interpolation interpolation,
                   Alignment alignment) {
  if (interpolation != Interpolation::kNearest) x = b.cast(x, DType::kF32);
  return resize(b, x, sizes, interpolation, alignment);
}

Value resample(Builder& b, Value x, const Resampling& to) {
  require(x.rank() == 4 && to.sizes.size() == 2, "cannot resize {} to {}", to_string(x.type()),
          to_string(to.sizes));
  for (const int64_t axis : {1, 2}) {
    const auto [places, weights] = filter_taps(b, to, axis, x.dim(axis));
    x = weighted_taps(b, x, axis, places, weights);
  }
  return x;
}

Value resize_gradient(Builder& b, Value dy, const Dims& sizes, Interpolation interpolation,
                      Alignment alignment) {
  require(dy.rank() == std::ssize(sizes) + 2, "{} is not a resize of {}", to_string(dy.type()),
          to_string(sizes));
  for (int64_t axis = 1; axis < dy.rank() - 1; ++axis) {
    const Dim length = sizes[axis - 1];
    if (length == dy.dim(axis)) continue;
    const AxisResizer resizer(b, length, dy.dim(axis), alignment);
    dy = spread_taps(b, dy, axis, resizer.taps(interpolation), length);
  }
  return dy;
}

Value resample_gradient(Builder& b, Value dy, const Dims& sizes, const Resampling& to) {
  require(dy.rank() == 4 && sizes.size() == 2, "{} is not a resize of {}", to_string(dy.type()),
          to_string(sizes));
  for (const int64_t axis : {1, 2}) {
    dy = spread_taps(b, dy, axis, filter_taps(b, to, axis, sizes[axis - 1]), sizes[axis - 1]);
  }
  return dy;
}

Values best_detections(Builder& b, const Suppression& each, Dim size, bool clips) {
  const Value boxes = b.transpose(each.boxes, {0, 2, 1, 3});
  const Dim classes = each.scores.dim(2);
  const Dim count = each.scores.dim(1);
  const Value scores = kept_scores(b, each, boxes);
  const Value kept =
      b.reduce(Op::kReduceSum, b.cast(b.less(-HUGE_VAL, scores), DType::kI32), {1}, true);
  // TensorFlow gives each place that a class leaves empty a score and a class of -1, and sorts
  // those in with the rest. They show if real scores are lower.
  const Value places = b.iota(size, DType::kI32);
  const Value is_blank = b.less(places, min(each.limit, count) * classes - kept);
  const Value blanks = b.select(is_blank, b.scalar(DType::kF32, -1), -HUGE_VAL);
  const Values best = b.top_k(b.concat({scores, blanks}, 1), size);

  const Value is_used = b.less(places, kept);
  const Value is_box = is_used & b.less(best[1], scores.dim(1));
  const Value chosen = boxes_at(b, boxes, best[1], is_box);
  const Value labels = b.select(is_box, b.cast(best[1] / max(count, 1), DType::kF32), -1);
  return {clips ? b.clamp(chosen, 0, 1) : chosen, b.select(is_used, best[0], 0),
          b.select(is_used, labels, 0), b.min(b.squeeze(kept, {1}), size)};
}

}  // namespace tensorferry::lowering

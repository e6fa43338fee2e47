// Choosing among overlapping boxes.
#include "ir/families/suppression.h"

#include <cmath>

#include "import/tf/registry.h"
#include "ir/extremes.h"

namespace tensorferry::tf {
namespace {

/// With float16 boxes, overlaps are rounded before they are compared, which moves the threshold
/// halfway to the next float16.
Value effective_iou_threshold(Builder& b, Value threshold, DType dtype) {
  if (dtype != DType::kF16) return threshold;
  constexpr double kAboutOneStepUp = 1 + 0x1.4p-11;
  const Value next = b.cast(b.cast(threshold * kAboutOneStepUp, dtype), DType::kF32);
  return b.min((threshold + next) / 2, 1);
}

/// Each version takes one more operand than the last, but for the fourth.
Suppression single_class(Builder& b, const SourceNode& node) {
  const DType dtype = node.input(1).dtype();
  const auto operand_or = [&](int64_t position, const Arg& fallback) {
    const Value x =
        position < node.input_count() ? node.input(position) : b.scalar(dtype, fallback);
    return b.cast(b.cast(x, dtype), DType::kF32);
  };
  const Value iou_threshold = operand_or(3, node.real("iou_threshold", 0.5F));
  const Value sigma = operand_or(5, 0);
  return {.boxes = b.unsqueeze(b.cast(node.input(0), DType::kF32), 0),
          .scores = b.reshape_axes(b.cast(node.input(1), DType::kF32), 0, 0, {1, 1}),
          .limit = node.dim(2, {.lower = 0}),
          .iou_threshold = effective_iou_threshold(b, iou_threshold, dtype),
          .score_threshold = operand_or(4, lowest_finite_value(b, dtype)),
          .sigma = sigma.single_number() == 0.0 ? Value() : sigma};
}

Values non_max_suppression(Builder& b, const SourceNode& node) {
  const Suppression settings = single_class(b, node);
  const Values kept = suppress(b, settings);
  const Value indices = b.take(kept[0], 1, 2);
  const Dim count = indices.dim(0);
  const auto padded = [&](Value x) {
    return node.flag("pad_to_max_output_size") ? b.pad_axis(x, 0, 0, settings.limit - count) : x;
  };
  Values results{padded(b.cast(indices, DType::kI32))};
  if (node.op().ends_with("V5")) {
    const Value scores = node.input(1);
    results.push_back(
        padded(settings.sigma ? b.cast(kept[1], scores.dtype()) : b.gather(scores, indices, 0)));
  }
  if (node.op().ends_with("V4") || node.op().ends_with("V5")) {
    results.push_back(b.scalar(DType::kI32, count));
  }
  return results;
}

/// [images, classes * boxes]: the scores of the boxes that each class keeps, and -inf elsewhere.
/// `boxes` is [images, 1 or classes, boxes, 4].
Value kept_scores(Builder& b, const SourceNode& node, Value boxes, Dim limit) {
  const Value scores = b.transpose(node.input(1), {0, 2, 1});
  const Dim images = scores.dim(0);
  const Dim classes = scores.dim(1);
  const Dim count = scores.dim(2);
  // A class with boxes of its own is like an image of its own.
  const bool shared = boxes.dim(1) == 1;
  const Dim sets = shared ? images : images * classes;
  if (!shared) boxes = b.broadcast_to(boxes, {images, classes, count, 4});
  const Value grouped = shared ? scores : b.reshape(scores, {sets, 1, count});
  const Value kept = suppress(b, {b.reshape(boxes, {sets, count, 4}), grouped, limit, node.input(4),
                                  node.input(5)})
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

Values combined_non_max_suppression(Builder& b, const SourceNode& node) {
  const Value boxes = b.transpose(node.input(0), {0, 2, 1, 3});
  const Dim classes = node.input(1).dim(2);
  const Dim count = node.input(1).dim(1);
  const Dim limit = node.dim(2, {.lower = 1});
  Dim size = node.dim(3, {.lower = 1});
  if (node.flag("pad_per_class")) size = min(size, limit * classes);

  const Value scores = kept_scores(b, node, boxes, limit);
  const Value kept =
      b.reduce(Op::kReduceSum, b.cast(b.less(-HUGE_VAL, scores), DType::kI32), {1}, true);
  // TensorFlow gives each place that a class leaves empty a score and a class of -1, and sorts
  // those in with the rest. They show if real scores are lower.
  const Value places = b.iota(size, DType::kI32);
  const Value is_blank = b.less(places, min(limit, count) * classes - kept);
  const Value blanks = b.select(is_blank, b.scalar(DType::kF32, -1), -HUGE_VAL);
  const Values best = b.top_k(b.concat({scores, blanks}, 1), size);

  const Value is_used = b.less(places, kept);
  const Value is_box = is_used & b.less(best[1], scores.dim(1));
  const Value chosen = boxes_at(b, boxes, best[1], is_box);
  const Value labels = b.select(is_box, b.cast(best[1] / max(count, 1), DType::kF32), -1);
  return {node.flag("clip_boxes", true) ? b.clamp(chosen, 0, 1) : chosen,
          b.select(is_used, best[0], 0), b.select(is_used, labels, 0),
          b.min(b.squeeze(kept, {1}), size)};
}

}  // namespace

void register_suppression_ops(Registry& ops) {
  ops.add({"NonMaxSuppression", "NonMaxSuppressionV2", "NonMaxSuppressionV3"}, non_max_suppression);
  ops.add("NonMaxSuppressionV4", non_max_suppression,
          {.outputs = "selected_indices valid_outputs"});
  ops.add("NonMaxSuppressionV5", non_max_suppression,
          {.outputs = "selected_indices selected_scores valid_outputs"});
  ops.add("CombinedNonMaxSuppression", combined_non_max_suppression,
          {.outputs = "nmsed_boxes nmsed_scores nmsed_classes valid_detections"});
}

}  // namespace tensorferry::tf

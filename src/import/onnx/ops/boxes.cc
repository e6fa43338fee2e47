// Ops of detectors: pooling within boxes, and choosing among them.
#include "import/lowering/arithmetic.h"
#include "import/onnx/axes.h"
#include "import/onnx/registry.h"
#include "import/onnx/sampler.h"
#include "ir/axes.h"
#include "ir/families/recurrent.h"
#include "ir/families/sampling.h"
#include "ir/families/suppression.h"

namespace tensorferry::onnx {
namespace {

/// The samples of RoiAlign along one axis. Every box gets as many as the one that needs most.
struct BinSamples {
  /// `start` and `length` are [boxes].
  BinSamples(Builder& b, Value start, Value length, int64_t bins, int64_t stated, Dim size) {
    const DType dtype = start.dtype();
    const Value bin = along(b, length / bins, 0, 3);
    count = stated > 0 ? b.full(dtype, bin.shape(), stated) : b.max(b.apply(Op::kCeil, bin), 0);
    const Value needed = b.reduce(Op::kReduceMax, b.pad_axis(b.flatten(count), 0, 0, 1, 1), {0});
    most = stated > 0 ? stated : b.dims_of(b.cast(needed, DType::kI32), {.lower = 1}).front();
    const Value sample = b.iota(most, dtype);
    const Value first = b.unsqueeze(b.iota(bins, dtype), 1) * bin + along(b, start, 0, 3);
    const Value within = (sample + 0.5) * bin;
    const Value places = first + within / b.max(count, 1);
    is_used = b.less(sample, count);
    const Value is_near = b.less_equal(-1, places) & b.less_equal(places, size);
    taps = linear_taps(b, b.clamp(places, 0, size - 1));
    for (Tap& tap : taps) tap.weight = b.select(is_used & is_near, tap.weight, 0);
  }

  /// [boxes, 1, 1]: how many samples a bin of each box has.
  Value count;
  Dim most;
  /// [boxes, 1, most].
  Value is_used;
  /// [boxes, bins, most].
  Taps taps;
};

Value roi_align(Builder& b, const SourceNode& node) {
  const Value images = lowering::widened(b, channels_last(b, node.input(0)));
  const Dim count = node.input(1).dim(0);
  const bool centres_pixels =
      node.opset() >= 16 && node.choice("coordinate_transformation_mode",
                                        {"half_pixel", "output_half_pixel"}) == "half_pixel";
  const Value scaled = b.cast(node.input(1), images.dtype()) * node.real("spatial_scale", 1);
  const Value corners = b.reshape(scaled, {count, 4}) - (centres_pixels ? 0.5 : 0.0);
  const Ints bins{node.integer("output_height", 1), node.integer("output_width", 1)};
  std::vector<BinSamples> samples;
  std::vector<Taps> axes;
  for (const int64_t axis : {0, 1}) {
    const Value start = b.take(corners, 1, 1 - axis);
    const Value length = b.take(corners, 1, 3 - axis) - start;
    samples.emplace_back(b, start, centres_pixels ? length : b.max(length, 1), bins[axis],
                         node.integer("sampling_ratio", 0), images.dim(axis + 1));
    const auto crossed = [&](Value x) {
      return b.unsqueeze(b.reshape_axes(x, 1, 2, {x.dim(1) * x.dim(2)}), 2 - axis);
    };
    axes.push_back(samples.back().taps);
    for (Tap& tap : axes.back()) tap = {crossed(tap.index), crossed(tap.weight)};
  }
  const Values pixels = weighted_pixels(b, images, b.reshape(node.input(2), {count, 1, 1}), axes);
  // ONNX's maximum is over the four weighted neighbours of each sample too.
  const bool averages = node.choice("mode", {"avg", "max"}) == "avg";
  Value y = join_pixels(b, averages ? Op::kAdd : Op::kMax, pixels);
  for (const int64_t axis : {0, 1}) {
    const BinSamples& each = samples[axis];
    y = b.reshape_axes(y, axis + 1, 1, {bins[axis], each.most});
    Dims shape{count, 1, 1, 1, 1};
    shape[axis + 2] = each.most;
    if (!averages) y = b.select(b.reshape(each.is_used, shape), y, -HUGE_VAL);
    y = b.reduce(averages ? Op::kReduceSum : Op::kReduceMax, y, {axis + 2});
  }
  const Value total = b.unsqueeze(samples[0].count * samples[1].count, 3);
  y = averages ? y / b.max(total, 1) : b.select(b.less(0, total), y, 0);
  return channels_first(b, b.cast(y, node.input(0).dtype()));
}

/// One box at a time, since each looks at its whole image.
Value max_roi_pool(Builder& b, const SourceNode& node) {
  const Value images = channels_last(b, node.input(0));
  require(images.rank() == 4, "the input is {}", to_string(images.type()));
  const Dim count = node.input(1).dim(0);
  const Value boxes = b.reshape(b.cast(node.input(1), DType::kF32), {count, 5});
  const Value corners = round_half_away(b, boxes * node.real("spatial_scale", 1));
  const Ints bins = node.integers("pooled_shape", 2, 1);
  const auto pool_box = [&](Value turn, const Values& results) {
    const Value box = b.gather(corners, turn, 0);
    Value y = b.gather(images, b.cast(b.take(b.gather(boxes, turn, 0), 0, 0), DType::kI32), 0);
    Value has_pixels = b.scalar(DType::kBool, 1);
    for (const int64_t axis : {0, 1}) {
      const Value start = b.take(box, 0, 2 - axis);
      const Value bin = b.max(b.take(box, 0, 4 - axis) - start + 1, 1) / bins[axis];
      const Value number = b.unsqueeze(b.iota(bins[axis], DType::kF32), 1);
      const Value pixel = b.iota(images.dim(axis + 1), DType::kF32) - start;
      const Value has_begun = b.less_equal(b.apply(Op::kFloor, number * bin), pixel);
      const Value is_in_bin = has_begun & b.less(pixel, b.apply(Op::kCeil, (number + 1) * bin));
      const Value mask = b.reshape(is_in_bin, chain(is_in_bin.shape(), Dims(2 - axis, 1)));
      y = b.reduce(Op::kReduceMax, b.select(mask, b.unsqueeze(y, axis), -HUGE_VAL), {axis + 1});
      has_pixels = has_pixels & b.reduce(Op::kReduceMax, mask, {1});
    }
    return Values{with_row(b, results.front(), turn, b.select(has_pixels, y, 0))};
  };
  const Value zeros = b.full(images.dtype(), {count, bins[0], bins[1], images.dim(3)}, 0);
  return channels_first(b, b.for_loop(count, {zeros}, pool_box).front());
}

Value non_max_suppression(Builder& b, const SourceNode& node) {
  Value boxes = node.input(0);
  if (node.flag("center_point_box")) {
    const Value centres = b.slice_axis(boxes, 2, 0, 2);
    const Value reach = b.slice_axis(boxes, 2, 2, 2) / 2;
    boxes = b.concat({centres - reach, centres + reach}, 2);
  }
  const auto number = [&](int64_t position, DType dtype, double usual) {
    return node.has_input(position) ? b.reshape(node.input(position), {}) : b.scalar(dtype, usual);
  };
  const Value limit = b.min(b.max(number(2, DType::kI64, 0), 0), INT32_MAX);
  return suppress(b, {.boxes = boxes,
                      .scores = node.input(1),
                      .limit = min(b.dims_of(limit, {.lower = 0}).front(), boxes.dim(1)),
                      .iou_threshold = number(3, DType::kF32, 0),
                      .score_threshold = number(4, DType::kF32, -HUGE_VAL)})
      .front();
}

}  // namespace

void register_boxes(Registry& ops) {
  ops.add("RoiAlign", roi_align);
  ops.add("MaxRoiPool", max_roi_pool);
  ops.add("NonMaxSuppression", non_max_suppression);
}

}  // namespace tensorferry::onnx

// Ops that read images at places that depend on data.
#include "import/tf/registry.h"
#include "ir/families/sampling.h"

namespace tensorferry::tf {
namespace {

/// The pixels at whole places, which are moved inside the image. The three coordinates broadcast,
/// and the channels follow their axes.
Value read_pixels(Builder& b, Value images, Value image, Value y, Value x) {
  const Dim height = images.dim(1);
  const Dim width = images.dim(2);
  const Value rows = (image * height + clamped_index(b, y, height)) * width;
  return b.gather(b.reshape_axes(images, 0, 3, {images.dim(0) * height * width}),
                  rows + clamped_index(b, x, width), 0);
}

Value is_inside(Builder& b, Value images, Value y, Value x) {
  const auto within = [&](Value places, Dim size) {
    return b.less_equal(0, places) & b.less_equal(places, size - 1);
  };
  return b.unsqueeze(within(y, images.dim(1)) & within(x, images.dim(2)), -1);
}

Dims result_sizes(const SourceNode& node, int64_t position) {
  Dims sizes = node.dims(position, {.lower = 1});
  require(node.input(0).rank() == 4 && sizes.size() == 2, "cannot sample {} at {} places",
          to_string(node.input(0).type()), to_string(sizes));
  return sizes;
}

/// [boxes, count]: evenly spaced places from one edge of each box to the other.
Value places_across(Builder& b, Value boxes, int64_t axis, Dim length, Dim count) {
  const Value first = b.slice_axis(boxes, 1, axis, 1);
  const Value last = b.slice_axis(boxes, 1, axis + 2, 1);
  const Value step = (last - first) * (length - 1) / max(count - 1, 1);
  return b.select(b.less(1, b.scalar(DType::kI64, count)),
                  first * (length - 1) + b.iota(count, DType::kF32) * step,
                  (first + last) * 0.5 * (length - 1));
}

Value crop_and_resize(Builder& b, const SourceNode& node) {
  const Value images = node.input(0);
  const Dims sizes = result_sizes(node, 3);
  const Value y = b.unsqueeze(places_across(b, node.input(1), 0, images.dim(1), sizes[0]), 2);
  const Value x = b.unsqueeze(places_across(b, node.input(1), 1, images.dim(2), sizes[1]), 1);
  const Value image = b.reshape(b.cast(node.input(2), DType::kI64), {y.dim(0), 1, 1});
  const auto read = [&](Value row, Value column) {
    return b.cast(read_pixels(b, images, image, row, column), DType::kF32);
  };
  const auto between = [&](Value places, const auto& read_at) {
    const Value below = b.apply(Op::kFloor, places);
    return lerp(read_at(below), read_at(b.apply(Op::kCeil, places)),
                b.unsqueeze(places - below, -1));
  };
  const auto read_row = [&](Value row) {
    return between(x, [&](Value column) { return read(row, column); });
  };
  const Value crops = node.text("method", "bilinear") == "nearest"
                          ? read(round_half_away(b, y), round_half_away(b, x))
                          : between(y, read_row);
  return b.select(is_inside(b, images, y, x), crops, node.real("extrapolation_value", 0.0F));
}

Value reflected(Builder& b, Value places, Dim size) {
  const Value distance = b.apply(Op::kAbs, places);
  const Value rest = distance - b.apply(Op::kFloor, distance / (2 * size)) * (2 * size);
  const Value before = b.select(b.less(size, rest), 2 * size - rest, rest - 1);
  const Value after = b.select(b.less(rest, size), rest, 2 * size - rest - 1);
  return b.select(b.less(places, 0), before, after);
}

/// TensorFlow counts the turns in steps of size - 1, but takes them in steps of size.
Value wrapped(Builder& b, Value places, Dim size) {
  const Value turns = b.apply(Op::kFloor, b.apply(Op::kAbs, places) / max(size - 1, 1));
  const Value after = b.select(b.less(size - 1, places), places - turns * size, places);
  return b.select(b.less(places, 0), places + (turns + 1) * size, after);
}

Value apply_fill_mode(Builder& b, const SourceNode& node, Value places, Dim size) {
  const std::string mode = node.text("fill_mode", "CONSTANT");
  if (mode == "CONSTANT") return places;
  if (mode == "REFLECT") return b.clamp(reflected(b, places, size), 0, size - 1);
  if (mode == "WRAP") return b.clamp(wrapped(b, places, size), 0, size - 1);
  require(mode == "NEAREST", "there is no fill_mode '{}'", mode);
  return b.clamp(places, 0, size - 1);
}

Value projective_transform(Builder& b, const SourceNode& node) {
  const Value images = node.input(0);
  const Dims sizes = result_sizes(node, 2);
  const Value filler =
      b.cast(node.input_count() > 3 ? node.input(3) : b.scalar(DType::kF32, 0), images.dtype());
  const auto entry = [&](int64_t index) {
    return b.unsqueeze(b.slice_axis(node.input(1), 1, index, 1), -1);
  };
  const auto linear_form = [&](int64_t first) {
    return entry(first) * b.iota(sizes[1], DType::kF32) +
           entry(first + 1) * b.unsqueeze(b.iota(sizes[0], DType::kF32), 1);
  };
  const Value depth = linear_form(6) + 1;
  const Value x = apply_fill_mode(b, node, (linear_form(0) + entry(2)) / depth, images.dim(2));
  const Value y = apply_fill_mode(b, node, (linear_form(3) + entry(5)) / depth, images.dim(1));

  const Value image = b.reshape(b.iota(images.dim(0)), {images.dim(0), 1, 1});
  const auto read = [&](Value row, Value column) {
    return b.select(is_inside(b, images, row, column), read_pixels(b, images, image, row, column),
                    filler);
  };
  // Not a lerp: integer results are truncated, so the last bit matters.
  const auto between = [&](Value places, const auto& read_at) {
    const Value below = b.apply(Op::kFloor, places);
    return b.unsqueeze(below + 1 - places, -1) * read_at(below) +
           b.unsqueeze(places - below, -1) * read_at(below + 1);
  };
  const auto read_row = [&](Value row) {
    return between(x, [&](Value column) { return b.cast(read(row, column), DType::kF32); });
  };
  const Value warped = node.text("interpolation") == "NEAREST"
                           ? read(round_half_away(b, y), round_half_away(b, x))
                           : b.cast(between(y, read_row), images.dtype());
  return b.assume(b.select(b.unsqueeze(b.equal(depth, 0), -1), filler, warped),
                  {images.dim(0), sizes[0], sizes[1], images.dim(3)});
}

}  // namespace

void register_warping_ops(Registry& ops) {
  ops.add("CropAndResize", crop_and_resize);
  ops.add({"ImageProjectiveTransformV2", "ImageProjectiveTransformV3"}, projective_transform);
}

}  // namespace tensorferry::tf

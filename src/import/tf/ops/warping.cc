// Ops that read images at places that depend on data.
#include "import/tf/registry.h"
#include "ir/axes.h"
#include "ir/families/indexing.h"
#include "ir/families/sampling.h"
#include "ir/families/spatial.h"

namespace tensorferry::tf {
namespace {

/// The numbers, in a batch of this shape, of the pixels at whole places, which are moved inside the
/// image. The three coordinates broadcast.
Value pixel_numbers(Builder& b, const Dims& shape, Value image, Value y, Value x) {
  const Value rows = (image * shape[1] + clamped_index(b, y, shape[1])) * shape[2];
  return rows + clamped_index(b, x, shape[2]);
}

/// Those pixels. The channels follow the axes of the coordinates.
Value read_pixels(Builder& b, Value images, Value image, Value y, Value x) {
  return b.gather(b.reshape_axes(images, 0, 3, {product(part(images.shape(), 0, 3))}),
                  pixel_numbers(b, images.shape(), image, y, x), 0);
}

Value is_inside(Builder& b, const Dims& shape, Value y, Value x) {
  const auto within = [&](Value places, Dim size) {
    return b.less_equal(0, places) & b.less_equal(places, size - 1);
  };
  return b.unsqueeze(within(y, shape[1]) & within(x, shape[2]), -1);
}

Dims result_sizes(const SourceNode& node, int64_t position) {
  Dims sizes = node.dims(position, {.lower = 1});
  require(node.input(0).rank() == 4 && sizes.size() == 2, "cannot sample {} at {} places",
          to_string(node.input(0).type()), to_string(sizes));
  return sizes;
}

/// [boxes, count]: evenly spaced places from one edge of each box to the other. The gradient for
/// the boxes `divides_first`, which can round a place at the edge out of the image.
Value places_across(Builder& b, Value boxes, int64_t axis, Dim length, Dim count,
                    bool divides_first) {
  const Value first = b.slice_axis(boxes, 1, axis, 1);
  const Value last = b.slice_axis(boxes, 1, axis + 2, 1);
  const Value step = divides_first
                         ? (last - first) * (b.scalar(DType::kF32, length - 1) / max(count - 1, 1))
                         : (last - first) * (length - 1) / max(count - 1, 1);
  return b.select(b.less(1, b.scalar(DType::kI64, count)),
                  first * (length - 1) + b.iota(count, DType::kF32) * step,
                  (first + last) * 0.5 * (length - 1));
}

/// The coordinates of the pixels of crops. They broadcast to [boxes, height, width].
struct CropPlaces {
  Value image;
  Value y;
  Value x;
};

/// The node's operands have the boxes at `position`, and then the image of each.
CropPlaces crop_places(Builder& b, const SourceNode& node, int64_t position, const Dims& images,
                       const Dims& sizes) {
  require(images.size() == 4 && sizes.size() == 2, "cannot crop {} to {}", to_string(images),
          to_string(sizes));
  const Value boxes = node.input(position);
  const bool divides_first = node.op() == "CropAndResizeGradBoxes";
  return {b.reshape(b.cast(node.input(position + 1), DType::kI64), {boxes.dim(0), 1, 1}),
          b.unsqueeze(places_across(b, boxes, 0, images[1], sizes[0], divides_first), 2),
          b.unsqueeze(places_across(b, boxes, 1, images[2], sizes[1], divides_first), 1)};
}

/// How far each place lies past a pixel, with an axis for the channels.
Value fraction_of(Builder& b, Value places) {
  return b.unsqueeze(places - b.apply(Op::kFloor, places), -1);
}

Value crop_and_resize(Builder& b, const SourceNode& node) {
  const Value images = node.input(0);
  const auto [image, y, x] = crop_places(b, node, 1, images.shape(), result_sizes(node, 3));
  const auto read = [&](Value row, Value column) {
    return b.cast(read_pixels(b, images, image, row, column), DType::kF32);
  };
  const auto between = [&](Value places, const auto& read_at) {
    return lerp(read_at(b.apply(Op::kFloor, places)), read_at(b.apply(Op::kCeil, places)),
                fraction_of(b, places));
  };
  const auto read_row = [&](Value row) {
    return between(x, [&](Value column) { return read(row, column); });
  };
  const Value crops = node.text("method", "bilinear") == "nearest"
                          ? read(round_half_away(b, y), round_half_away(b, x))
                          : between(y, read_row);
  return b.select(is_inside(b, images.shape(), y, x), crops,
                  node.real("extrapolation_value", 0.0F));
}

Value crop_gradient_for_images(Builder& b, const SourceNode& node) {
  const Dims shape = node.sizes(3);
  const auto [image, y, x] = crop_places(b, node, 1, shape, spatial_sizes(node.input(0)));
  const DType dtype = node.dtype("T");
  const Value inside = is_inside(b, shape, y, x);
  Value sums = b.full(dtype, {product(part(shape, 0, 3)), shape[3]}, 0);
  const auto add = [&](Value row, Value column, Value share) {
    const Value terms = b.cast(b.select(inside, share, 0), dtype);
    const Value rows =
        b.broadcast_to(pixel_numbers(b, shape, image, row, column), part(terms.shape(), 0, 3));
    sums = scatter_rows(b, sums, rows, terms, Combine::kAdd);
  };
  const auto between = [&](Value places, Value share, const auto& add_at) {
    add_at(b.apply(Op::kFloor, places), share * (1 - fraction_of(b, places)));
    add_at(b.apply(Op::kCeil, places), share * fraction_of(b, places));
  };
  if (node.text("method", "bilinear") == "nearest") {
    add(round_half_away(b, y), round_half_away(b, x), node.input(0));
  } else {
    between(y, node.input(0), [&](Value row, Value of_row) {
      between(x, of_row, [&](Value column, Value share) { add(row, column, share); });
    });
  }
  return b.reshape(sums, shape);
}

Value crop_gradient_for_boxes(Builder& b, const SourceNode& node) {
  const Value dy = node.input(0);
  const Value images = node.input(1);
  const auto [image, y, x] = crop_places(b, node, 2, images.shape(), spatial_sizes(dy));
  const auto corner = [&](Op vertical, Op horizontal) {
    const Value pixels =
        read_pixels(b, images, image, b.apply(vertical, y), b.apply(horizontal, x));
    return b.cast(pixels, DType::kF32);
  };
  const Value top_left = corner(Op::kFloor, Op::kFloor);
  const Value top_right = corner(Op::kFloor, Op::kCeil);
  const Value bottom_left = corner(Op::kCeil, Op::kFloor);
  const Value bottom_right = corner(Op::kCeil, Op::kCeil);
  // Each place moves with the two edges of its box, the more so the nearer it is.
  const auto for_edges = [&](int64_t axis, Value slope) -> Values {
    const Dim count = dy.dim(axis);
    const Value terms = b.select(is_inside(b, images.shape(), y, x), dy * slope, 0);
    const Value pulls = b.reduce(Op::kReduceSum, terms, {3 - axis, 3}) * (images.dim(axis) - 1);
    const Value nearness = b.select(b.less(1, b.scalar(DType::kI64, count)),
                                    b.iota(count, DType::kF32) / max(count - 1, 1), 0.5);
    return {b.reduce(Op::kReduceSum, pulls * (1 - nearness), {1}),
            b.reduce(Op::kReduceSum, pulls * nearness, {1})};
  };
  const Values down =
      for_edges(1, lerp(bottom_left - top_left, bottom_right - top_right, fraction_of(b, x)));
  const Values across =
      for_edges(2, lerp(top_right - top_left, bottom_right - bottom_left, fraction_of(b, y)));
  return b.stack({down[0], across[0], down[1], across[1]}, 1);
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
    return b.select(is_inside(b, images.shape(), row, column),
                    read_pixels(b, images, image, row, column), filler);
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
  ops.add("CropAndResizeGradImage", crop_gradient_for_images);
  ops.add("CropAndResizeGradBoxes", crop_gradient_for_boxes);
  ops.add({"ImageProjectiveTransformV2", "ImageProjectiveTransformV3"}, projective_transform);
}

}  // namespace tensorferry::tf

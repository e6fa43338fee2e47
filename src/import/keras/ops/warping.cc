// Operations that read images between their pixels.
#include "import/keras/functions/invocation.h"
#include "import/keras/functions/pictures.h"
#include "import/lowering/images.h"
#include "import/lowering/slicing.h"
#include "ir/axes.h"
#include "ir/families/spatial.h"

namespace tensorferry::keras {
namespace {

/// `transforms` has 8 numbers, for all images or for each.
Value warp(Builder& b, const Invocation& call, Value transforms, const std::string& fill_mode) {
  const Pictures pictures(b, call.input(), call.layer());
  const Operands operands{
      pictures.batch(), b.reshape(transforms, left_padded(transforms.shape(), 2)),
      b.vector(spatial_sizes(pictures.batch())), call["fill_value"].as(DType::kF32)};
  return pictures.restore(
      tensorflow_value(call.layer(), "ImageProjectiveTransformV3", operands,
                       {{"interpolation", in_capitals(call["interpolation"].text())},
                        {"fill_mode", in_capitals(fill_mode)}}));
}

Value affine_transform(Builder& b, const Invocation& call) {
  return warp(b, call, call["transform"].as(DType::kF32), call["fill_mode"].text());
}

/// Each of the four pairs of points gives two equations for the transform.
Value perspective_transform(Builder& b, const Invocation& call) {
  const Values given{call["start_points"].as(DType::kF32), call["end_points"].as(DType::kF32)};
  const Dims shape = left_padded(broadcast_shapes(given[0].shape(), given[1].shape()), 3);
  const Value start = b.unsqueeze(b.broadcast_to(given[0], shape), -1);
  const Value end = b.unsqueeze(b.broadcast_to(given[1], shape), -2);
  const Value affine = b.pad_axis(end, -1, 0, 1, 1);
  const Value numerators =
      b.concat({b.pad_axis(affine, -1, 0, 3), b.pad_axis(affine, -1, 3, 0)}, -2);
  const Value equations = b.reshape(b.concat({numerators, -start * end}, -1), {shape[0], 8, 8});
  const Value solution = tensorflow_value(call.layer(), "MatrixSolve",
                                          {equations, b.reshape(start, {shape[0], 8, 1})});
  return warp(b, call, b.squeeze(solution, {-1}), "constant");
}

Value mirrored_index(Builder& b, Value index, Dim size) {
  const Value turned = b.apply(Op::kFloorMod, index + (size - 1), max(2 * size - 2, 1));
  return b.apply(Op::kAbs, turned - (size - 1));
}

Value index_inside(Builder& b, Value index, Dim size, const std::string& mode) {
  if (mode == "wrap") return b.apply(Op::kFloorMod, index, size);
  if (mode == "mirror") return mirrored_index(b, index, size);
  if (mode == "reflect") return (mirrored_index(b, 2 * index + 1, 2 * size + 1) - 1) / 2;
  require(mode == "constant" || mode == "nearest", "there is no fill_mode '{}'", mode);
  return b.clamp(index, 0, size - 1);
}

Value map_coordinates(Builder& b, const Invocation& call) {
  constexpr int64_t kMostAxes = 6;
  const Value x = call.input();
  require(0 < x.rank() && x.rank() <= kMostAxes, "it cannot sample {}", to_string(x.type()));
  const DType dtype = is_float(call.input(1).dtype()) ? call.input(1).dtype() : DType::kF32;
  const Values places = lowering::unstack(b, call[1].as(dtype), 0, x.rank());
  const std::string mode = call["fill_mode"].text();
  // Fixes one axis after the other. `position` and `is_inside` stand for those that are fixed.
  const std::function<Value(int64_t, Value, Value)> sample = [&](int64_t axis, Value position,
                                                                 Value is_inside) {
    if (axis == x.rank()) {
      const Value found = b.gather(b.flatten(x), position, 0);
      return b.cast(
          mode == "constant" ? b.select(is_inside, found, call["fill_value"].as(x.dtype())) : found,
          dtype);
    }
    const auto at = [&](Value whole) {
      const Value index = b.cast(whole, DType::kI64);
      const Value inside = index_inside(b, index, x.dim(axis), mode);
      const Value next = position * x.dim(axis) + inside;
      return sample(axis + 1, next, is_inside & b.equal(inside, index));
    };
    if (call["order"].integer() == 0) return at(b.apply(Op::kRound, places[axis]));
    const Value below = b.apply(Op::kFloor, places[axis]);
    const Value share = places[axis] - below;
    const Value first = (1 - share) * at(below);
    return first + share * at(below + 1);
  };
  const Value origin = b.scalar(DType::kI64, 0);
  const Value y = sample(0, origin, b.scalar(DType::kBool, 1));
  return b.cast(is_float(x.dtype()) ? y : b.apply(Op::kRound, y), x.dtype());
}

Value scale_and_translate(Builder& b, const Invocation& call) {
  const Value given = call.input();
  const std::string method = call["method"].text();
  const std::string filter = method.ends_with("linear")  ? "triangle"
                             : method.ends_with("cubic") ? "keyscubic"
                                                         : method;
  const Parameters shape = call["output_shape"].items();
  require(std::ssize(shape) == given.rank(), "its output_shape has another rank than its input");
  const Ints axes = call["spatial_dims"].axes_of(given);
  Value x = b.cast(given, DType::kF32);
  for (int64_t i = 0; i < std::ssize(axes); ++i) {
    // The axis becomes the height of images that are one pixel wide.
    const auto for_height = [&](std::string_view name, double for_width) {
      return b.pad_axis(b.slice_axis(call[name].as(DType::kF32), 0, i, 1), 0, 0, 1, for_width);
    };
    const Dims before = part(x.shape(), 0, axes[i]);
    const Dims after = part(x.shape(), axes[i] + 1, x.rank());
    const Dim size = shape[axes[i]].size();
    const lowering::Resampling to{{size, 1},
                                  for_height("scale", 1),
                                  for_height("translation", 0),
                                  filter,
                                  call["antialias"].flag()};
    x = b.reshape(x, {product(before), x.dim(axes[i]), 1, product(after)});
    x = b.reshape(lowering::resample(b, x, to), chain(before, {size}, after));
  }
  if (is_float(given.dtype())) return b.cast(x, given.dtype());
  const Value all = b.flatten(b.cast(given, DType::kF32));
  const Value lowest = b.reduce(Op::kReduceMin, all, {0});
  const Value highest = b.reduce(Op::kReduceMax, all, {0});
  return b.cast(b.clamp(b.apply(Op::kRound, x), lowest, highest), given.dtype());
}

}  // namespace

void register_warping_operations(Registry& ops) {
  define(ops, "AffineTransform",
         "images|image, transform, interpolation=bilinear, fill_mode=constant, fill_value=0, "
         "data_format=None",
         affine_transform);
  define(ops, "PerspectiveTransform",
         "images, start_points, end_points, interpolation=bilinear, fill_value=0, data_format=None",
         perspective_transform);
  define(ops, "MapCoordinates", "inputs, coordinates, order, fill_mode=constant, fill_value=0",
         map_coordinates, "at most 6 axes");
  define(ops, "ScaleAndTranslate",
         "images, output_shape, scale, translation, spatial_dims, method, antialias=True",
         scale_and_translate, "computed in float32");
}

}  // namespace tensorferry::keras

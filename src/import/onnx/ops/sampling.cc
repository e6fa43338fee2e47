// Ops that read images at places that they are given.
#include "import/lowering/arithmetic.h"
#include "import/onnx/axes.h"
#include "import/onnx/registry.h"
#include "import/onnx/sampler.h"
#include "import/onnx/windows.h"
#include "ir/axes.h"
#include "ir/families/spatial.h"

namespace tensorferry::onnx {
namespace {

/// The mirrors stand on the outermost pixels if `on_pixels`, and otherwise on their outer edges.
Value reflected(Builder& b, Value index, Dim size, bool on_pixels) {
  const Dim period = max(2 * (on_pixels ? size - 1 : size), 1);
  const Value phase = b.apply(Op::kFloorMod, index, period);
  return b.min(phase, (on_pixels ? period : period - 1) - phase);
}

Value grid_sample(Builder& b, const SourceNode& node) {
  const Value given = channels_last(b, node.input(0));
  const Value images = given.dtype() == DType::kF64 ? given : b.cast(given, DType::kF32);
  const Value grid = lowering::widened(b, node.input(1));
  const int64_t count = images.rank() - 2;
  require(count > 0 && grid.rank() == images.rank() && is_float(grid.dtype()) &&
              !never_equal(grid.dim(-1), count),
          "a grid of {} does not fit {}", to_string(grid.type()), to_string(node.input(0).type()));
  const auto mode = node.choice("mode", {"linear", "bilinear", "nearest", "cubic", "bicubic"});
  const auto padding = node.choice("padding_mode", {"zeros", "border", "reflection"});
  const bool aligns_corners = node.flag("align_corners");
  std::vector<Taps> axes;
  for (const Dim size : spatial_sizes(images)) {
    // The grid names the last axis first.
    const Value share = b.take(grid, -1, count - 1 - std::ssize(axes)) + 1;
    const Value places = aligns_corners ? share / 2 * (size - 1) : (share * size - 1) / 2;
    axes.push_back(mode == "nearest"          ? nearest_taps(b, places)
                   : mode.ends_with("linear") ? linear_taps(b, places)
                                              : cubic_taps(b, places));
    for (Tap& tap : axes.back()) {
      if (padding == "border") tap.index = b.clamp(tap.index, 0, size - 1);
      if (padding == "reflection") tap.index = reflected(b, tap.index, size, aligns_corners);
    }
  }
  const Value image = along(b, b.iota(grid.dim(0)), 0, count + 1);
  const Value y = join_pixels(b, Op::kAdd, weighted_pixels(b, images, image, axes));
  return channels_first(b, b.cast(y, given.dtype()));
}

Value affine_grid(Builder& b, const SourceNode& node) {
  const Value theta = lowering::widened(b, node.input(0));
  const Dims shape = node.sizes(1);
  const int64_t count = std::ssize(shape) - 2;
  require(count > 0 && theta.rank() == 3, "the sizes do not fit {}", to_string(theta.type()));
  const Dims sizes = part(shape, 2, count + 2);
  const bool aligns_corners = node.flag("align_corners");
  Values coordinates;
  for (int64_t axis = count - 1; axis >= 0; --axis) {
    const Value counter = b.iota(sizes[axis], theta.dtype()) * 2;
    const Value places =
        aligns_corners ? counter / max(sizes[axis] - 1, 1) : (counter + 1) / sizes[axis];
    coordinates.push_back(b.flatten(b.broadcast_to(along(b, places - 1, axis, count), sizes)));
  }
  coordinates.push_back(b.full(theta.dtype(), {product(sizes)}, 1));
  const Value points = b.unsqueeze(b.stack(coordinates, 1), 0);
  const Value grid = b.matmul(points, b.move_axis(theta, 1, 2));
  return b.cast(b.reshape_axes(grid, 1, 1, sizes), node.input(0).dtype());
}

/// Samples what each tap of each window reads, and convolves along the taps.
Value deform_conv(Builder& b, const SourceNode& node) {
  const Value x = lowering::widened(b, node.input(0));
  const Value filter = lowering::widened(b, node.input(1));
  const Ints kernel = kernel_of(node, filter);
  const Dims sizes = spatial_sizes(x, /*channels_first=*/true);
  const Window window = window_over(node, kernel, sizes);
  const Dims positions = window_positions(window, sizes);
  const int64_t count = std::ssize(window);
  const int64_t taps = tap_count(window);
  const int64_t groups = node.integer("offset_group", 1);
  const Dim batch = x.dim(0);
  const Dim depth = floor_div(x.dim(1), groups);
  const Dim cells = product(positions);
  const Value offsets =
      b.reshape(b.cast(node.input(2), x.dtype()), {batch * groups, taps, count, cells});
  std::vector<Taps> axes;
  for (int64_t i = 0; i < count; ++i) {
    const auto spread = [&](Value steps, const Dims& shape) {
      return b.flatten(b.broadcast_to(along(b, steps, i, count), shape));
    };
    const Value starts =
        spread(b.iota(positions[i], x.dtype()) * window[i].stride - window[i].low, positions);
    const Value reach = spread(b.iota(kernel[i], x.dtype()) * window[i].rate, to_dims(kernel));
    const Value usual = b.unsqueeze(reach, 1) + starts;
    axes.push_back(linear_taps(b, usual + b.take(offsets, 2, i)));
  }
  const Value images = channels_last(b, b.reshape_axes(x, 0, 2, {batch * groups, depth}));
  const Value image = along(b, b.iota(batch * groups), 0, 3);
  Value read = join_pixels(b, Op::kAdd, weighted_pixels(b, images, image, axes));
  if (node.has_input(4)) {
    read = read * b.reshape(b.cast(node.input(4), x.dtype()), {batch * groups, taps, cells, 1});
  }
  read = b.transpose(b.reshape(read, {batch, groups, taps, cells, depth}), {0, 3, 2, 1, 4});
  const Value rows = b.reshape(read, {batch, cells, taps, x.dim(1)});
  const Value weights = b.reshape_axes(kernel_first(b, filter), 0, count, {1, taps});
  Value sums = b.conv(rows, weights, {{}, {.kernel = taps}}, node.integer("group", 1));
  if (node.has_input(3)) sums = sums + b.cast(node.input(3), x.dtype());
  return channels_first(b, b.cast(b.reshape_axes(sums, 1, 2, positions), node.input(0).dtype()));
}

}  // namespace

void register_sampling(Registry& ops) {
  ops.add("GridSample", grid_sample);
  ops.add("AffineGrid", affine_grid);
  ops.add("DeformConv", deform_conv);
}

}  // namespace tensorferry::onnx

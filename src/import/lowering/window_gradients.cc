#include "import/lowering/window_gradients.h"

#include "ir/axes.h"
#include "ir/families/indexing.h"
#include "ir/families/spatial.h"
#include "support/errors.h"

namespace tensorferry::lowering {
namespace {

/// An image that is too small for the window has no positions.
Dim position_count(const WindowAxis& axis, Dim size) { return max(axis.output_size(size), 0); }

/// [positions..., taps]: the pixel that each tap reads, counted in row-major order.
Value tapped_pixels(Builder& b, const Dims& sizes, const Window& window) {
  const int64_t count = std::ssize(window);
  Value pixels = b.scalar(DType::kI64, 0);
  for (int64_t i = 0; i < count; ++i) {
    const WindowAxis& axis = window[i];
    Dims shape(2 * count, 1);
    shape[i] = position_count(axis, sizes[i]);
    shape[count + i] = axis.kernel;
    Value cells =
        b.unsqueeze(b.iota(shape[i]) * axis.stride - axis.low, 1) + b.iota(axis.kernel) * axis.rate;
    if (axis.is_padded()) cells = b.clamp(cells, 0, sizes[i] - 1);
    pixels = pixels * sizes[i] + b.reshape(cells, shape);
  }
  return b.reshape_axes(pixels, count, count, {tap_count(window)});
}

/// Each of `size` cells along an axis gets the sum of the windows that cover it, if their shares
/// are divided by the cells that they cover.
Value spread_means(Builder& b, Value dy, int64_t at, const WindowAxis& axis, Dim size) {
  const Dim positions = dy.dim(at);
  const Value starts = places_along(b, dy.shape(), at) * axis.stride - axis.low;
  const Value shares =
      axis.is_padded()
          ? dy / b.cast(b.min(starts + axis.kernel, size) - b.max(starts, 0), dy.dtype())
          : dy / axis.kernel;
  const Value cells = b.unsqueeze(b.iota(size) + axis.low, 1);
  const Value windows = cells / axis.stride - b.iota(ceil_div(axis.kernel, axis.stride));
  const Value covers = b.less_equal(0, windows) & b.less(windows, positions) &
                       b.less(cells - windows * axis.stride, axis.kernel);
  return b.reduce(Op::kReduceSum, gather_or(b, shares, windows, covers, at, 0), {at + 1});
}

/// Puts each position of an axis at the last cell that its window reads, with zeros between. The
/// reversed kernel then gives `size` cells.
Value spaced_out(Builder& b, Value dy, int64_t at, const WindowAxis& axis, Dim size) {
  const Dim before = axis.extent() - 1 - axis.low;
  const Dim length = size + axis.extent() - 1;
  if (axis.stride == 1) return pad_or_crop(b, dy, at, before, length - before - dy.dim(at));
  const Value cells = b.iota(length) - before;
  const Value positions = cells / axis.stride;
  const Value is_position = b.less_equal(0, cells) & b.less(positions, dy.dim(at)) &
                            b.equal(positions * axis.stride, cells);
  return gather_or(b, dy, positions, is_position, at, 0);
}

}  // namespace

Value window_taps(Builder& b, Value x, const Window& window) {
  return b.reshape_axes(b.patches(x, window), -1, 1, {tap_count(window), x.dim(-1)});
}

Value filter_gradient(Builder& b, Value x, Value dy, const Window& window, int64_t groups) {
  require(groups > 0 && x.rank() == dy.rank(), "{} is not the gradient of a convolution of {}",
          to_string(dy.type()), to_string(x.type()));
  const Dim rows = product(part(dy.shape(), 0, dy.rank() - 1));
  const Dim taps = tap_count(window);
  const Dim inputs = floor_div(x.dim(-1), groups);
  const Dim outputs = floor_div(dy.dim(-1), groups);
  const Dims shape = chain(to_dims(each_axis(window, &WindowAxis::kernel)), {inputs, dy.dim(-1)});
  const Value patches = b.reshape(b.patches(x, window), {rows, taps, groups, inputs});
  // Depthwise, a product for each channel would have to transpose all the patches first.
  if (groups > 1 && inputs == 1) {
    const Value terms = patches * b.reshape(dy, {rows, 1, groups, outputs});
    return b.reshape(b.reduce(Op::kReduceSum, terms, {0}), shape);
  }
  // It is dy that is transposed, since the patches are larger.
  const Dims batch = groups > 1 ? Dims{groups} : Dims();
  const Value left = b.transpose(b.reshape(dy, {rows, groups, outputs}), {1, 2, 0});
  const Value sums =
      b.matmul(b.reshape(left, chain(batch, {outputs, rows})),
               b.reshape(b.move_axis(patches, 2, 0), chain(batch, {rows, taps * inputs})));
  return b.reshape(b.transpose(b.reshape(sums, {dy.dim(-1), taps * inputs}), {1, 0}), shape);
}

Value depthwise_input_gradient(Builder& b, Value dy, Value filter, Window window,
                               const Dims& sizes) {
  const int64_t count = std::ssize(window);
  for (int64_t i = count - 1; i >= 0; --i) {
    dy = spaced_out(b, dy, i + 1, window[i], sizes[i]);
    window[i] = {.kernel = window[i].kernel, .rate = window[i].rate};
  }
  const Value reversed = b.reverse(b.move_axis(filter, -1, -2), axis_range(0, count));
  return b.conv(dy, reversed, window, filter.dim(-2).value());
}

Value avg_pool_gradient(Builder& b, Value dy, const Window& window, const Dims& sizes) {
  require(dy.rank() == std::ssize(window) + 2, "{} is not the gradient of this pool",
          to_string(dy.type()));
  for (int64_t i = std::ssize(window) - 1; i >= 0; --i) {
    dy = spread_means(b, dy, i + 1, window[i], sizes[i]);
  }
  return dy;
}

Value tapped_places(Builder& b, Value x, const Window& window, Value taps) {
  const Value pixels = tapped_pixels(b, spatial_sizes(x), window);
  const Dims positions = part(pixels.shape(), 0, pixels.rank() - 1);
  const Value rows =
      b.reshape(b.iota(product(positions)) * tap_count(window), chain(positions, {1}));
  return b.gather(b.flatten(pixels * x.dim(-1)), rows + taps, 0) + b.iota(x.dim(-1));
}

Value max_pool_places(Builder& b, Value x, const Window& window) {
  // To read the nearest pixel in place of padding changes neither the maximum nor which is first.
  const Dims sizes = spatial_sizes(x);
  const Value taps = b.gather(b.reshape_axes(x, 1, std::ssize(sizes), {product(sizes)}),
                              tapped_pixels(b, sizes, window), 1);
  Value best = b.reduce(Op::kArgMax, taps, {-2});
  if (is_float(x.dtype())) best = b.select(b.apply(Op::kIsNan, b.take(taps, -2, 0)), 0, best);
  return tapped_places(b, x, window, best);
}

Value places_in_batch(Builder& b, Value x, Value places) {
  return places + places_along(b, places.shape(), 0) * product(part(x.shape(), 1, x.rank()));
}

Value add_at_places(Builder& b, Value x, Value places, Value values) {
  const Value zeros = b.full(values.dtype(), {x.size()}, 0);
  const Value rows = b.reshape(places, {values.size()});
  return b.reshape(scatter_rows(b, zeros, rows, b.flatten(values), Combine::kAdd), x.shape());
}

}  // namespace tensorferry::lowering

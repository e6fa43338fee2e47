#include "import/lowering/hlo/products.h"

#include <algorithm>
#include <utility>

#include "import/lowering/einsum.h"
#include "import/lowering/hlo/computation.h"
#include "import/lowering/hlo/placement.h"
#include "ir/axes.h"

namespace tensorferry::lowering::hlo {
namespace {

/// A product of reals, for complex operands too. Floats are not narrowed until they are summed.
Operand product_in(Builder& b, DType dtype, const Operand& x, const Operand& y,
                   const std::function<Value(Value, Value)>& product) {
  const auto of_reals = [&](Value left, Value right) {
    DType working = dtype;
    for (const DType given : {left.dtype(), right.dtype()}) {
      if (is_float(given) && holds_all(given, working)) working = given;
    }
    left = b.cast(left, working);
    return b.cast(product(left, b.cast(right, working)), dtype);
  };
  if (!any_is_complex({x, y})) return of_reals(x.tensor(), y.tensor());
  const Values parts = parts_of({x, y});
  require(parts.size() == 4, "only one of its operands is complex");
  return as_operand(bilinear({parts[0], parts[1]}, {parts[2], parts[3]}, of_reals));
}

/// Without its axes of size 1 that `others` lacks. They would only make transposes harder to read.
Labelled without_own_units(Builder& b, const Labelled& x, const Ints& others) {
  Ints units = without(x.labels, others);
  std::erase_if(units, [&](int64_t label) { return x.sizes_of({label}).front() != 1; });
  return {b.squeeze(x.value, x.axes_of(units)), without(x.labels, units)};
}

/// `x` has the batch and the `summed` labels in common with `y`.
Value contracted(Builder& b, const Labelled& x, const Labelled& y, const Ints& summed,
                 const Ints& result) {
  // The rows of a plain matrix or vector keep their axes anyway.
  const bool has_batch = without(x.labels, y.labels).size() + summed.size() < x.labels.size();
  Labelled left = has_batch ? without_own_units(b, x, y.labels) : x;
  Labelled right = without_own_units(b, y, x.labels);
  // JAX's einsum orders its operands to suit the result, even if both then need transposing.
  const auto ends_in_sum = [&](const Labelled& operand) {
    return !operand.labels.empty() && contains(summed, operand.labels.back());
  };
  if (ends_in_sum(right) && !ends_in_sum(left)) std::swap(left, right);
  const Ints batch = without(without(left.labels, without(left.labels, right.labels)), summed);
  const Ints own =
      chain(batch, without(left.labels, right.labels), without(right.labels, left.labels));
  return in_order(b, {einsum(b, left, right, own), own}, result);
}

/// Each group of the batch meets its own share of the filters, just as a group of channels does.
Value batch_groups_as_channels(Builder& b, Value x, int64_t groups) {
  const Value grouped = b.reshape_axes(x, 0, 1, {groups, floor_div(x.dim(0), groups)});
  return b.reshape_axes(b.move_axis(grouped, 0, -2), -2, 2, {x.dim(-1) * groups});
}

bool is_transposed(const Slides& slides) {
  const auto is_spread = [](const Slide& slide) { return slide.padding.interior != 0; };
  return std::ranges::any_of(slides, is_spread) && std::ranges::all_of(slides, [](const Slide& s) {
           return s.stride == 1 && s.padding.interior.is_constant();
         });
}

/// To slide over an input with gaps is the adjoint of striding, with the filter mirrored.
Value transposed_convolution(Builder& b, Value x, Value filter, const Slides& slides,
                             int64_t groups) {
  const int64_t count = std::ssize(slides);
  Window window;
  Dims sizes;
  for (int64_t i = 0; i < count; ++i) {
    const Slide& slide = slides[i];
    const auto [low, high, gap] = slide.padding;
    window.push_back({slide.size.value(), gap.value() + 1, slide.rate, slide.extent() - 1 - low});
    const Dim size = x.dim(i + 1) * (gap + 1) - gap + low + high - slide.extent() + 1;
    sizes.push_back(size.is_constant() ? max(size, 0) : size);
  }
  const Dim inputs = filter.dim(-2);
  filter = b.reshape_axes(b.reverse(filter, axis_range(0, count)), -1, 1,
                          {groups, floor_div(filter.dim(-1), groups)});
  filter = b.transpose(filter, chain(axis_range(0, count), {count + 2, count + 1, count}));
  return b.conv_transpose(x, b.reshape_axes(filter, -2, 2, {inputs * groups}), window, sizes,
                          groups);
}

/// For a filter of open size, as in the gradient of another, or with no spatial axis.
Value convolve_taps(Builder& b, Value x, Value filter, const Slides& slides, int64_t groups) {
  const Taps taps = taps_of(b, x, slides);
  const int64_t rank = taps.elements.rank();
  const Value left = b.reshape_axes(taps.elements, -1, 1, {groups, filter.dim(-2)});
  Dims shape = pick(taps.elements.shape(), taps.axes);
  shape = chain(shape, {filter.dim(-2), groups, floor_div(filter.dim(-1), groups)});
  const Labelled right{b.reshape(filter, shape), chain(taps.axes, {rank, rank - 1, rank + 1})};
  const Value y = einsum(b, {left, axis_range(0, rank + 1)}, right,
                         chain(other_axes(taps.axes, rank), {rank + 1}));
  return b.reshape_axes(y, -2, 2, {filter.dim(-1)});
}

Value convolve_images(Builder& b, Value x, Value filter, const Slides& spatial, int64_t groups) {
  const bool is_fixed = !spatial.empty() && is_static(part(filter.shape(), 0, std::ssize(spatial)));
  if (is_fixed && is_transposed(spatial)) {
    return transposed_convolution(b, x, filter, spatial, groups);
  }
  Slides slides = chain({Slide()}, spatial, {Slide()});
  x = apply_padding(b, x, slides, 0, is_fixed);
  if (!is_fixed) return convolve_taps(b, x, filter, slides, groups);
  Window window;
  for (const Slide& slide : part(slides, 1, x.rank() - 1)) window.push_back(slide.fixed());
  return b.conv(x, filter, window, groups);
}

}  // namespace

Operand dot_general(Builder& b, const Operand& x, const Operand& y, const DotAxes& axes,
                    DType dtype) {
  const Ints left = chain(axes.left_batch, axes.left_contracted);
  const Ints right = chain(axes.right_batch, axes.right_contracted);
  require(left.size() == right.size() && axes.left_batch.size() == axes.right_batch.size(),
          "the dimension numbers do not come in pairs");
  // An axis of x is labelled with its number, and one of y with that of its partner, if it has one.
  const int64_t rank = x.any_part().rank();
  const Ints left_labels = axis_range(0, rank);
  Ints right_labels = axis_range(rank, rank + y.any_part().rank());
  Ints right_axes;
  for (size_t i = 0; i < left.size(); ++i) {
    right_axes.push_back(normalize_axis(right[i], std::ssize(right_labels)));
    right_labels[right_axes.back()] = normalize_axis(left[i], rank);
  }
  const Ints labels = pick(right_labels, right_axes);
  const Ints summed = part(labels, std::ssize(axes.left_batch), std::ssize(labels));
  const Ints result =
      chain(without(labels, summed), without(chain(left_labels, right_labels), labels));
  return product_in(b, dtype, x, y, [&](Value one, Value other) {
    return contracted(b, {one, left_labels}, {other, right_labels}, summed, result);
  });
}

Operand convolution(Builder& b, const Operand& x, const Operand& filter,
                    const Convolution& settings, DType dtype) {
  const int64_t rank = x.any_part().rank();
  require(rank >= 2 && filter.any_part().rank() == rank &&
              std::ranges::is_permutation(settings.output_axes, axis_range(0, rank)),
          "the dimension numbers do not fit {}", to_string(x.any_part().type()));
  const int64_t groups = (Dim(settings.feature_groups) * settings.batch_groups).value();
  require(settings.feature_groups > 0 && groups > 0, "a number of groups is not positive");
  return product_in(b, dtype, x, filter, [&](Value images, Value weights) {
    images = b.transpose(images, settings.input_axes);
    weights = b.reverse(b.transpose(weights, settings.filter_axes), settings.reversed);
    if (settings.batch_groups > 1)
      images = batch_groups_as_channels(b, images, settings.batch_groups);
    WindowLists window = settings.window;
    window.sizes = part(weights.shape(), 0, rank - 2);
    return b.transpose(convolve_images(b, images, weights, slides_from(window), groups),
                       inverse_permutation(settings.output_axes));
  });
}

}  // namespace tensorferry::lowering::hlo

// Patches and its adjoint, Fold. Elements are moved and never multiplied, so every dtype works and
// a NaN stays where it is. The number of nodes does not depend on the size of the kernel.
#include "ir/axes.h"
#include "ir/families/spatial.h"
#include "ir/op_info.h"
#include "support/errors.h"

namespace tensorferry {
namespace {

/// A gather copies runs of this many bytes or more at full speed.
constexpr int64_t kEfficientRun = 64;

Dims patch_positions(const Window& window, const Dims& sizes) {
  Dims positions = window_positions(window, sizes);
  for (size_t i = 0; i < window.size(); ++i) {
    // An input up to a stride too short gives an empty result, where the formula gives -1.
    if (window[i].stride > 1) positions[i] = max(positions[i], 0);
  }
  return positions;
}

Types infer_patches(const Node& node) {
  const Value x = node.input(0);
  const Window& window = window_of(node);
  return {{x.dtype(), chain({x.dim(0)}, patch_positions(window, spatial_sizes(x)),
                            {x.dim(-1) * tap_count(window)})}};
}

/// [positions, kernel]: the cell of the padded axis that each tap reads.
Value tap_cells(Builder& b, const WindowAxis& axis, Dim positions) {
  return b.unsqueeze(b.iota(positions) * axis.stride, 1) + b.iota(axis.kernel) * axis.rate;
}

/// One gather over all spatial axes at once; they become [positions..., kernel...].
Value gather_jointly(Builder& b, Value x, const Window& window, const Dims& positions) {
  const int64_t count = std::ssize(window);
  const Dim pixels = product(spatial_sizes(x));
  // A table that is too large to fold is added up by the runtime, so it is kept narrow.
  const DType dtype =
      pixels.is_constant() && pixels.value() <= INT32_MAX ? DType::kI32 : DType::kI64;
  Value cells = b.scalar(dtype, 0);
  for (int64_t i = 0; i < count; ++i) {
    Dims shape(2 * count, 1);
    shape[i] = positions[i];
    shape[count + i] = window[i].kernel;
    const Value own = b.cast(tap_cells(b, window[i], positions[i]), dtype);
    cells = cells * x.dim(i + 1) + b.reshape(own, shape);
  }
  return b.gather(b.reshape_axes(x, 1, count, {pixels}), cells, 1);
}

/// From [batch, positions..., kernel..., channels] to each position beside its kernel axis.
Ints pairing_order(int64_t count) {
  Ints order{0};
  for (int64_t i = 1; i <= count; ++i) order.insert(order.end(), {i, count + i});
  return chain(order, {2 * count + 1});
}

bool tiles_exactly(const WindowAxis& axis) {
  return axis.kernel == 1 || (axis.kernel == axis.stride && axis.rate == 1);
}

/// Windows that do not overlap need no indices.
Value cut_into_tiles(Builder& b, Value x, const Window& window, const Dims& positions) {
  Dims size = x.shape();
  Ints step(x.rank(), 1);
  for (size_t i = 0; i < window.size(); ++i) {
    size[i + 1] = positions[i] * window[i].kernel;
    if (window[i].kernel == 1) step[i + 1] = window[i].stride;
  }
  const Dims kernel = to_dims(each_axis(window, &WindowAxis::kernel));
  const Ints paired = pairing_order(std::ssize(window));
  const Dims tiled = pick(chain(chain({x.dim(0)}, positions, kernel), {x.dim(-1)}), paired);
  x = b.reshape(b.slice(x, Dims(x.rank(), 0), size, step), tiled);
  return b.transpose(x, inverse_permutation(paired));
}

Values decompose_patches(Builder& b, const Node& node) {
  const Dims& shape = node.type().shape;
  Window window = window_of(node);
  const Dims positions = patch_positions(window, spatial_sizes(node.input(0)));
  Value x = pad_for_window(b, node.input(0), window);
  if (std::ranges::all_of(window, tiles_exactly)) {
    return {b.reshape(cut_into_tiles(b, x, window, positions), shape)};
  }
  // With few channels, gathering the last axis first makes the runs of the big gather longer.
  const Dim channels = x.dim(-1);
  if (window.back().kernel > 1 && always_lt(channels * size_of(x.dtype()), kEfficientRun)) {
    x = b.gather(x, tap_cells(b, window.back(), positions.back()), -2);
    x = b.reshape_axes(x, -2, 2, {channels * window.back().kernel});
    window.back() = {};
  }
  return {b.reshape(gather_jointly(b, x, window, positions), shape)};
}

Dim fold_channels(const Node& node) {
  return floor_div(node.input(0).dim(-1), tap_count(node.as<FoldAttrs>().window));
}

Types infer_fold(const Node& node) {
  const Value x = node.input(0);
  const auto& [window, sizes] = node.as<FoldAttrs>();
  require(x.rank() == sizes.size() + 2 && sizes.size() == window.size(),
          "patches of shape {} do not fold into {}", to_string(x.shape()), to_string(sizes));
  return {{x.dtype(), chain({x.dim(0)}, sizes, {fold_channels(node)})}};
}

/// Turns the axes [positions, kernel] at `at` into `size` cells. Each cell gathers the few taps
/// that can have read it, or a zero, and adds them up.
Value fold_axis(Builder& b, Value x, int64_t at, const WindowAxis& axis, Dim size) {
  const Dim positions = x.dim(at);
  const Dim zero_slot = positions * axis.kernel;
  const Value cell = b.unsqueeze(b.iota(size) + axis.low, 1);
  const Value position = cell / axis.stride - b.iota(ceil_div(axis.extent(), axis.stride));
  const Value offset = cell - position * axis.stride;
  const Value tap = offset / axis.rate;
  Value was_read = b.less_equal(0, position) & b.less(position, positions) &
                   b.less(tap, axis.kernel) & b.equal(tap * axis.rate, offset);
  // With a negative padding, the first cells lie before every window.
  if (!always_le(0, axis.low)) was_read = was_read & b.less_equal(0, cell);
  const Value slots = b.pad_axis(b.reshape_axes(x, at, 2, {zero_slot}), at, 0, 1);
  const Value taps =
      b.gather(slots, b.select(was_read, position * axis.kernel + tap, zero_slot), at);
  return b.reduce(Op::kReduceSum, taps, {at + 1});
}

Values decompose_fold(Builder& b, const Node& node) {
  const auto& [window, sizes] = node.as<FoldAttrs>();
  const int64_t count = std::ssize(window);
  const Dims kernel = to_dims(each_axis(window, &WindowAxis::kernel));
  Value x = b.reshape_axes(node.input(0), -1, 1, chain(kernel, {fold_channels(node)}));
  x = b.transpose(x, pairing_order(count));
  for (int64_t i = 0; i < count; ++i) {
    x = fold_axis(b, x, i + 1, window[i], sizes[i]);
  }
  return {x};
}

}  // namespace

void define_patch_ops(OpTable& table) {
  using enum Trait;
  table.define<WindowAttrs>(
      Op::kPatches, "patches(x)", kMovesData,
      "[batch, positions..., taps * channels]: what each window reads, with zeros for padding.",
      {.infer = infer_patches, .decompose = decompose_patches});
  table.define<FoldAttrs>(
      Op::kFold, "fold(patches)", kNone,
      "The adjoint of patches for images of these spatial `sizes`: overlaps add up.",
      {.infer = infer_fold, .decompose = decompose_fold});
}

}  // namespace tensorferry

#include "import/lowering/hlo/indexing.h"
#include "import/lowering/hlo/slices.h"
#include "ir/axes.h"

namespace tensorferry::lowering::hlo {
namespace {

/// NumPy's take_along_axis: one axis is indexed, and all others are batches. Null if it is not so.
Labelled take_along_axis(Builder& b, Value x, const Placement& placement, const Dims& sizes) {
  Ints indexed;
  Ints order;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (const auto partner = placement.partner(axis)) {
      order.push_back(*partner);
    } else {
      indexed.push_back(axis);
    }
  }
  const Ints own = without(long_axes(placement.list()), order);
  if (order.empty() || indexed.size() != 1 || own.size() > 1) return {};
  const int64_t axis = indexed.front();
  const Value starts = sizes[axis] == 1 ? placement.clamped_start(axis, 1) : Value();
  if (!starts) return {};
  Ints labels = pick(placement.list_labels(), order);
  labels.insert(labels.begin() + axis, own.empty() ? axis : placement.list_labels()[own.front()]);
  const Value indices = in_order(b, {starts, placement.list_labels()}, labels);
  return {b.gather_elements(x, indices, axis), labels};
}

/// One gather along the axes that the slices differ in, and those between them, taken as one.
Labelled take_slices(Builder& b, Value x, const Placement& placement, const Dims& sizes) {
  const int64_t rank = x.rank();
  Ints moving;
  for (int64_t axis = 0; axis < rank; ++axis) {
    if (placement.partner(axis) || placement.clamped_start(axis, sizes[axis])) {
      moving.push_back(axis);
    }
  }
  if (moving.empty()) return {b.slice(x, Dims(rank, 0), sizes), axis_range(0, rank)};
  const int64_t first = moving.front();
  const int64_t end = moving.back() + 1;
  const Dims merged = part(x.shape(), first, end);
  x = b.slice(x, Dims(rank, 0), chain(part(sizes, 0, first), merged, part(sizes, end, rank)));
  const Labelled places = placement.places(sizes, first, end);
  return {b.gather(b.reshape_axes(x, first, end - first, {product(merged)}), places.value, first),
          chain(axis_range(0, first), places.labels, axis_range(end, rank))};
}

}  // namespace

Value gather(Builder& b, Value x, Value indices, const SliceAxes& axes, const Dims& sizes) {
  const Placement placement(b, x.shape(), indices, axes);
  const Dims shape = placement.shape_of_slices(sizes);
  if (product(shape) == 0) return b.full(x.dtype(), shape, 0);
  // A batch's size may be given as min(its length, 1).
  const Dims each = placement.sizes_in(shape);
  if (product(placement.list()) == 1) {
    return b.reshape(dynamic_slice(b, x, placement.only_start(), each), shape);
  }
  Labelled taken = take_along_axis(b, x, placement, each);
  if (!taken.value) taken = take_slices(b, x, placement, each);
  return b.broadcast_to(in_order(b, taken, placement.labels()), shape);
}

}  // namespace tensorferry::lowering::hlo

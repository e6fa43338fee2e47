// Replacing one block of a tensor, as each step of a language model does to its cache.
#include <utility>

#include "ir/axes.h"
#include "ir/families/indexing.h"
#include "ir/op_info.h"
#include "support/errors.h"

namespace tensorferry {
namespace {

Types infer_update_slice(const Node& node) {
  const Value x = node.input(0);
  require(node.input(1).rank() == x.rank() && node.input(2).shape() == Dims{x.rank()},
          "an update of shape {} does not fit {}", to_string(node.input(1).shape()),
          to_string(x.type()));
  return {x.type()};
}

/// The update grows to the whole, one axis at a time.
Value update_by_joining(Builder& b, Value x, Value update, Dims starts) {
  Dims sizes = update.shape();
  for (int64_t axis = x.rank() - 1; axis >= 0; --axis) {
    const Dim first = std::exchange(starts[axis], 0);
    const Dim end = first + std::exchange(sizes[axis], x.dim(axis));
    const Value around = b.slice(x, starts, sizes);
    const Value before = b.slice_axis(around, axis, 0, first);
    update = b.concat({before, update, b.slice_axis(around, axis, end, x.dim(axis) - end)}, axis);
  }
  return update;
}

/// The update is stretched to the tensor's shape, and chosen where it belongs.
Value update_by_selecting(Builder& b, Value x, Value update, Value starts) {
  Value inside = b.scalar(DType::kBool, 1);
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const Dim size = update.dim(axis);
    if (size == x.dim(axis)) continue;
    const Value start = b.cast(b.take(starts, 0, axis), DType::kI64);
    const Value places = places_along(b, x.shape(), axis) - start;
    inside = inside & b.less_equal(0, places) & b.less(places, size);
    if (size == 1) continue;
    // Even an empty update must have something to gather.
    if (!never_equal(size, 0)) update = b.pad_axis(update, axis, 0, 1);
    update = b.gather(update, b.clamp(b.flatten(places), 0, update.dim(axis) - 1), axis);
  }
  return b.select(inside, update, x);
}

Values decompose_update_slice(Builder& b, const Node& node) {
  const Value x = node.input(0);
  const Value update = node.input(1);
  const auto starts = known_dims(node.input(2));
  if (starts && is_static(*starts)) return {update_by_joining(b, x, update, *starts)};
  return {update_by_selecting(b, x, update, node.input(2))};
}

Value simplify_update_slice(Builder& /*b*/, const Node& node) {
  return node.input(1).size() == 0 ? node.input(0) : Value();
}

}  // namespace

void define_update_slice_op(OpTable& table) {
  table.define(Op::kUpdateSlice, "update_slice(x, update, starts: int)", Trait::kMovesData,
               "x, with the update in place of the block that begins at `starts`.",
               {.infer = infer_update_slice,
                .simplify = simplify_update_slice,
                .decompose = decompose_update_slice});
}

}  // namespace tensorferry

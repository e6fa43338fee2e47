#include "import/lowering/hlo/placement.h"

#include <algorithm>

#include "import/lowering/hlo/slices.h"
#include "ir/axes.h"
#include "ir/families/indexing.h"
#include "support/errors.h"

namespace tensorferry::lowering::hlo {
namespace {

bool are_distinct_axes(const Ints& axes, int64_t rank) {
  return std::ssize(other_axes(axes, rank)) == rank - std::ssize(axes);
}

void require_fitting(const SliceAxes& axes, int64_t rank, Value indices) {
  const Ints missing = chain(axes.collapsed, axes.operand_batch);
  const int64_t vector = axes.index_vector;
  const bool fit =
      0 <= vector && vector <= indices.rank() && are_distinct_axes(missing, rank) &&
      are_distinct_axes(chain(axes.indexed, axes.operand_batch), rank) &&
      are_distinct_axes(axes.index_batch, indices.rank()) && !contains(axes.index_batch, vector) &&
      axes.index_batch.size() == axes.operand_batch.size() &&
      axes.window.size() + missing.size() == rank && std::ranges::is_sorted(axes.window) &&
      !never_equal(vector == indices.rank() ? 1 : indices.dim(vector), std::ssize(axes.indexed));
  require(fit, "the dimension numbers do not fit an operand of rank {} and indices of shape {}",
          rank, to_string(indices.shape()));
}

}  // namespace

Placement::Placement(Builder& b, const Dims& operand, Value indices, const SliceAxes& axes)
    : b_(b), operand_(operand), starts_(operand.size()), partners_(operand.size()) {
  const int64_t rank = std::ssize(operand);
  require_fitting(axes, rank, indices);
  const int64_t vector = axes.index_vector;
  if (vector == indices.rank()) indices = b.unsqueeze(indices, vector);
  list_ = pick(indices.shape(), other_axes({vector}, indices.rank()));
  for (size_t i = 0; i < axes.indexed.size(); ++i) {
    starts_[axes.indexed[i]] = as_indices(b, b.take(indices, vector, i));
  }
  for (size_t i = 0; i < axes.index_batch.size(); ++i) {
    partners_[axes.operand_batch[i]] = axes.index_batch[i] - (axes.index_batch[i] > vector ? 1 : 0);
  }
  const int64_t slices_rank = std::ssize(list_) + std::ssize(axes.window);
  require(are_distinct_axes(axes.window, slices_rank), "the axes of a slice are out of range");
  const Ints kept = other_axes(chain(axes.collapsed, axes.operand_batch), rank);
  labels_ = pick(chain(kept, list_labels()),
                 inverse_permutation(chain(axes.window, other_axes(axes.window, slices_rank))));
}

Ints Placement::list_labels() const {
  return axis_range(std::ssize(operand_), std::ssize(operand_) + std::ssize(list_));
}

Dims Placement::sizes_in(const Dims& slices) const {
  require(slices.size() == labels_.size(), "the updates have rank {}, not {}", slices.size(),
          labels_.size());
  Dims sizes(operand_.size(), 1);
  for (size_t i = 0; i < labels_.size(); ++i) {
    if (labels_[i] < std::ssize(sizes)) sizes[labels_[i]] = slices[i];
  }
  return sizes;
}

Dims Placement::shape_of_slices(const Dims& sizes) const {
  require(sizes.size() == operand_.size(), "slices of {} do not fit an operand of {}",
          to_string(sizes), to_string(operand_));
  return pick(chain(sizes, list_), labels_);
}

bool Placement::has_one_slice_per_batch() const {
  return std::ranges::all_of(long_axes(list_),
                             [&](int64_t axis) { return std::ranges::count(partners_, axis) > 0; });
}

Value Placement::clamped_start(int64_t axis, Dim size) const {
  const Dim room = operand_[axis] - size;
  return start(axis) && room != 0 ? clamped(b_, start(axis), room) : Value();
}

Values Placement::only_start() const {
  Values scalars;
  for (const Value own : starts_) scalars.push_back(own ? own : b_.scalar(DType::kI32, 0));
  return scalars;
}

Value Placement::fits(const Dims& sizes) const {
  Value inside = b_.scalar(DType::kBool, 1);
  for (int64_t axis = 0; axis < std::ssize(sizes); ++axis) {
    if (!start(axis)) continue;
    inside = inside & b_.less_equal(0, start(axis));
    inside = inside & b_.less_equal(start(axis), operand_[axis] - sizes[axis]);
  }
  return inside;
}

Labelled Placement::places(const Dims& sizes, int64_t first, int64_t end) const {
  Ints within = axis_range(first, end);
  std::erase_if(within, [&](int64_t axis) { return sizes[axis] == 1; });
  const Dims shape = chain(list_, pick(sizes, within));
  // The starts and the steps within a slice are summed apart, so that only the last sum is large.
  const DType dtype = end == first + 1 && start(first) ? start(first).dtype() : DType::kI64;
  Value starts = b_.scalar(dtype, 0);
  Value steps = starts;
  for (int64_t axis = first; axis < end; ++axis) {
    const Dim stride = product(part(operand_, axis + 1, end));
    const Value own =
        partner(axis) ? places_along(b_, list_, *partner(axis)) : clamped_start(axis, sizes[axis]);
    if (own) starts = starts + b_.cast(own, dtype) * stride;
    if (sizes[axis] != 1) steps = b_.unsqueeze(steps, -1) + b_.iota(sizes[axis], dtype) * stride;
  }
  starts = b_.reshape_axes(starts, starts.rank(), 0, Dims(within.size(), 1));
  return {b_.broadcast_to(starts + steps, shape), chain(list_labels(), within)};
}

Value in_order(Builder& b, const Labelled& x, const Ints& labels) {
  const Ints shared = without(labels, without(labels, x.labels));
  const Ints dropped = without(x.labels, labels);
  const Labelled kept{b.squeeze(x.value, x.axes_of(dropped)), without(x.labels, dropped)};
  Dims shape;
  for (const int64_t label : labels) {
    shape.push_back(contains(shared, label) ? x.sizes_of({label}).front() : 1);
  }
  return b.reshape(kept.arranged(b, shared), shape);
}

}  // namespace tensorferry::lowering::hlo

#include "import/tf/row_splits.h"

#include "import/lowering/text.h"
#include "ir/families/indexing.h"
#include "support/errors.h"

namespace tensorferry::tf {

RowSplits::RowSplits(Builder& b, Value splits) : b_(&b), splits_(b.cast(splits, DType::kI64)) {
  require(splits.rank() == 1, "row splits of {} are not a vector", to_string(splits.type()));
}

RowSplits RowSplits::of_lengths(Builder& b, Value lengths) {
  return {b, b.cumsum(b.pad_axis(b.cast(lengths, DType::kI64), 0, 1, 0), 0)};
}

RowSplits RowSplits::uniform(Builder& b, Dim rows, Dim length) {
  RowSplits splits(b, b.iota(rows + 1) * length);
  splits.uniform_length_ = length;
  return splits;
}

Value RowSplits::starts() const { return b_->slice_axis(splits_, 0, 0, row_count()); }

Value RowSplits::lengths() const { return b_->slice_axis(splits_, 0, 1, row_count()) - starts(); }

Dim RowSplits::element_count() const {
  if (uniform_length_) return row_count() * *uniform_length_;
  return b_->dims_of(b_->take(splits_, 0, row_count()), {.lower = 0}).front();
}

Dim RowSplits::longest_row() const {
  if (uniform_length_) return min(row_count(), 1) * *uniform_length_;
  return lowering::longest_of(*b_, lengths());
}

Value RowSplits::rows() const {
  if (uniform_length_) {
    const Dims shape{row_count(), *uniform_length_};
    return b_->flatten(b_->broadcast_to(places_along(*b_, shape, 0), shape));
  }
  const Dim count = element_count();
  const Value rows_started = b_->cumsum(count_occurrences(*b_, splits_, count + 1), 0);
  return b_->slice_axis(rows_started, 0, 0, count) - 1;
}

Value RowSplits::columns() const {
  return b_->iota(element_count()) - b_->gather(splits_, rows(), 0);
}

Values RowSplits::as_sparse(Value elements) const {
  const Value coordinates = b_->stack({rows(), columns()}, 1);
  return {coordinates, b_->assume(elements, {element_count()}),
          b_->vector({row_count(), longest_row()})};
}

}  // namespace tensorferry::tf

#include "import/tf/row_splits.h"

#include "ir/families/indexing.h"
#include "support/errors.h"

namespace tensorferry::tf {

RowSplits::RowSplits(Builder& b, Value splits) : b_(&b), splits_(b.cast(splits, DType::kI64)) {
  require(splits.rank() == 1, "row splits of {} are not a vector", to_string(splits.type()));
}

RowSplits RowSplits::of_lengths(Builder& b, Value lengths) {
  return {b, b.cumsum(b.pad_axis(b.cast(lengths, DType::kI64), 0, 1, 0), 0)};
}

Value RowSplits::starts() const { return b_->slice_axis(splits_, 0, 0, row_count()); }

Value RowSplits::lengths() const { return b_->slice_axis(splits_, 0, 1, row_count()) - starts(); }

Dim RowSplits::element_count() const {
  return b_->dims_of(b_->take(splits_, 0, row_count()), {.lower = 0}).front();
}

Dim RowSplits::longest_row() const {
  const Value longest = b_->reduce(Op::kReduceMax, b_->pad_axis(lengths(), 0, 0, 1), {0});
  return b_->dims_of(longest, {.lower = 0}).front();
}

Value RowSplits::rows() const {
  const Dim count = element_count();
  const Value rows_started = b_->cumsum(count_occurrences(*b_, splits_, count + 1), 0);
  return b_->slice_axis(rows_started, 0, 0, count) - 1;
}

Value RowSplits::columns() const {
  return b_->iota(element_count()) - b_->gather(splits_, rows(), 0);
}

}  // namespace tensorferry::tf

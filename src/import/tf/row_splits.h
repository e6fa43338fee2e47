#pragma once

#include "ir/builder.h"

namespace tensorferry::tf {

/// How a ragged tensor cuts a list of elements into rows: row i is [splits[i], splits[i + 1]).
class RowSplits {
 public:
  RowSplits(Builder& b, Value splits);
  static RowSplits of_lengths(Builder& b, Value lengths);
  /// For rows of one length, so that no size depends on data.
  static RowSplits uniform(Builder& b, Dim rows, Dim length);

  /// All tensors are int64.
  [[nodiscard]] Value splits() const { return splits_; }
  [[nodiscard]] Value starts() const;
  [[nodiscard]] Value lengths() const;
  [[nodiscard]] Dim row_count() const { return splits_.dim(0) - 1; }
  [[nodiscard]] Dim element_count() const;
  [[nodiscard]] Dim longest_row() const;
  [[nodiscard]] std::optional<Dim> uniform_length() const { return uniform_length_; }

  /// For each element, its row, and its place in that row.
  [[nodiscard]] Value rows() const;
  [[nodiscard]] Value columns() const;
  /// The coordinates, the values and the dense shape of a matrix with these elements.
  [[nodiscard]] Values as_sparse(Value elements) const;

 private:
  Builder* b_;
  Value splits_;
  std::optional<Dim> uniform_length_;
};

}  // namespace tensorferry::tf

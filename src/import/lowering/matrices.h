#pragma once

#include <functional>

#include "ir/builder.h"

// What the algorithms on batches of matrices share. A matrix is the last two axes.
namespace tensorferry::lowering {

Dims batch_of(Value matrix);
Value transposed(Builder& b, Value matrix);
/// int64[rows, 1].
Value row_numbers(Builder& b, Value matrix);
/// By an int64 scalar. Both keep the axis, with size 1.
Value row_at(Builder& b, Value matrix, Value i);
Value column_at(Builder& b, Value matrix, Value i);
/// Of square matrices, as vectors.
Value diagonal_of(Builder& b, Value matrix);
/// Identity matrices of these sizes, with the dtype and the batch of `like`.
Value identity_like(Builder& b, Value like, Dim rows, Dim columns);
/// The rows or columns, as `axis` is -2 or -1, in the `order` that each matrix has as a vector.
Value reordered(Builder& b, Value matrix, Value order, int64_t axis);

/// `x` with one size for its rows and columns. Refuses it if they differ.
Value as_square(Builder& b, Value x);

/// As Builder::for_loop, but a few turns are written out, so that constant matrices fold.
Values for_each_column(Builder& b, Dim count, Values state,
                       const std::function<Values(Value, const Values&)>& body);

}  // namespace tensorferry::lowering

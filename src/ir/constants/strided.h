#pragma once

#include "ir/tensor.h"

// Strided views of constants, from which the evaluators are made.
namespace tensorferry {

/// Row-major strides, in elements.
Ints strides_of(const Ints& shape);

/// The tensor of `shape` whose element at index i is `source`'s at `offset + dot(i, strides)`.
Tensor read_strided(const Tensor& source, int64_t offset, const Ints& shape, const Ints& strides);

Tensor transposed(const Tensor& source, const Ints& perm);
Tensor broadcasted(const Tensor& source, const Ints& shape);

/// For each element of a tensor broadcast from `from` to `to`, its position in the source.
Ints broadcast_positions(const Ints& from, const Ints& to);

/// `source`, seen as rows of `row_size` elements, with the rows in the order given.
Tensor read_rows(const Tensor& source, int64_t row_size, const Ints& rows, const Ints& shape);

}  // namespace tensorferry

#include "import/lowering/matrices.h"

#include "ir/axes.h"
#include "support/errors.h"

namespace tensorferry::lowering {

Dims batch_of(Value matrix) {
  require(matrix.rank() >= 2, "{} is not a matrix", to_string(matrix.type()));
  return part(matrix.shape(), 0, matrix.rank() - 2);
}

Value transposed(Builder& b, Value matrix) { return b.move_axis(matrix, -1, -2); }

Value row_numbers(Builder& b, Value matrix) { return b.unsqueeze(b.iota(matrix.dim(-2)), 1); }

Value row_at(Builder& b, Value matrix, Value i) { return b.gather(matrix, b.reshape(i, {1}), -2); }

Value column_at(Builder& b, Value matrix, Value i) {
  return b.gather(matrix, b.reshape(i, {1}), -1);
}

Value diagonal_of(Builder& b, Value matrix) {
  const Dim size = matrix.dim(-1);
  return b.gather(b.reshape_axes(matrix, -2, 2, {size * size}), b.iota(size) * (size + 1), -1);
}

Value identity_like(Builder& b, Value like, Dim rows, Dim columns) {
  const Value is_diagonal = b.equal(b.unsqueeze(b.iota(rows), 1), b.iota(columns));
  return b.broadcast_to(b.cast(is_diagonal, like.dtype()), chain(batch_of(like), {rows, columns}));
}

Value reordered(Builder& b, Value matrix, Value order, int64_t axis) {
  const Value places = b.unsqueeze(order, axis == -1 ? -2 : -1);
  return b.gather_elements(matrix, b.broadcast_to(places, matrix.shape()), axis);
}

Value as_square(Builder& b, Value x) {
  require(!never_equal(x.dim(-2), x.dim(-1)), "{} is not square", to_string(x.type()));
  const Dim size = x.dim(-2).is_constant() ? x.dim(-2) : x.dim(-1);
  return b.assume(x, chain(batch_of(x), {size, size}));
}

Values for_each_column(Builder& b, Dim count, Values state,
                       const std::function<Values(Value, const Values&)>& body) {
  constexpr int64_t kLargestUnrolled = 4;
  if (!count.is_constant() || count.value() > kLargestUnrolled) {
    return b.for_loop(count, state, body);
  }
  for (const int64_t i : axis_range(0, count.value()))
    state = body(b.scalar(DType::kI64, i), state);
  return state;
}

}  // namespace tensorferry::lowering

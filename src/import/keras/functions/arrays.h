#pragma once

#include "import/keras/functions/parameter.h"

// Functions on arrays that Keras and TensorFlow both have, and that are no single op of either.
namespace tensorferry::keras {

/// A tensor and one of its axes.
struct Along {
  Value x;
  int64_t axis;
};
/// An axis of None means the only one of the flattened tensor.
Along along(Builder& b, Value x, const Parameter& axis);

/// Drops the reduced `axes`, which `x` has kept, unless they are to stay.
Value drop_reduced(Builder& b, Value x, const Ints& axes, bool keep_dims);

// These three keep their axes.

Value log_sum_exp(Builder& b, Value x, const Ints& axes);
/// The order is a number, or None or a name for the Euclidean norm.
Value vector_norm(Builder& b, Value x, const Parameter& order, const Ints& axes);
Value matrix_norm(Builder& b, Value x, const Parameter& order, int64_t rows, int64_t columns);

/// The sorted elements, and where each was as int32. Equal ones keep their order.
Values sort_along(Builder& b, const Along& line, bool descending = false);

/// Sums products over pairs of axes. The other axes of `x` come before those of `y`.
Value tensordot(Builder& b, Value x, Value y, const Ints& x_axes, const Ints& y_axes);
/// `axes` is how many lie at the end of `x` and the start of `y`, or is a pair of lists.
Value tensordot(Builder& b, Value x, Value y, const Parameter& axes);

/// Repeats each element, all equally often or each as often as a vector says.
Value repeat_elements(Builder& b, const Along& line, const Parameter& repeats);

/// `x` without its last element along the axis, and without its first.
std::pair<Value, Value> neighbours(Builder& b, Value x, int64_t axis);
/// Each element less the one before it. For booleans, whether they differ.
Value differences(Builder& b, Value x, int64_t axis);

Value with_axes_swapped(Builder& b, Value x, int64_t first, int64_t second);
/// Counterclockwise, in the plane of two axes.
Value quarter_turns(Builder& b, Value x, int64_t count, int64_t rows, int64_t columns);

/// With Cartesian indexing, the first two axes are exchanged.
Values mesh_grid(Builder& b, const Values& vectors, const Parameter& indexing);
/// `count` points from `start` to `stop`, both included, along a new axis.
Value evenly_spaced(Builder& b, Value start, Value stop, Dim count, int64_t axis);
Value identity_matrix(Builder& b, DType dtype, Dim rows, Dim columns);

Value logarithm(Builder& b, Value x, double base);
Value sigmoid_cross_entropy(Builder& b, Value labels, Value logits);
Value softmax_cross_entropy(Builder& b, Value labels, Value logits, int64_t axis);

}  // namespace tensorferry::keras

#include "import/keras/normalization.h"

#include <algorithm>

#include "ir/axes.h"
#include "support/errors.h"

namespace tensorferry::keras {

Ints sorted_axes(Value x, const Ints& axes) {
  Ints sorted;
  for (const int64_t axis : axes) sorted.push_back(normalize_axis(axis, x.rank()));
  std::ranges::sort(sorted);
  require(!sorted.empty() && std::ranges::adjacent_find(sorted) == sorted.end(),
          "it names no axis, or one twice");
  return sorted;
}

Value along_axes(Builder& b, Value weight, Value x, const Ints& axes) {
  if (!weight) return {};
  require(weight.rank() == std::ssize(axes), "{} does not fit {} axes", to_string(weight.type()),
          axes.size());
  Dims shape(x.rank() - axes.front(), 1);
  for (size_t i = 0; i < axes.size(); ++i) shape[axes[i] - axes.front()] = weight.dim(i);
  return b.reshape(weight, shape);
}

Value scale_and_offset(Value x, Value scale, Value offset) {
  if (scale) x = x * scale;
  return offset ? x + offset : x;
}

Value batch_norm(Builder& b, Value x, Value mean, Value variance, Value scale, Value offset,
                 double epsilon) {
  const Value gain = scale_and_offset(b.apply(Op::kRsqrt, variance + epsilon), scale, {});
  if (!mean.constant()) return scale_and_offset(x - mean, gain, offset);
  return x * gain + scale_and_offset(-mean, gain, offset);
}

Value layer_norm(Builder& b, Value x, const Ints& axes, Value scale, Value offset, double epsilon) {
  const Ints sorted = sorted_axes(x, axes);
  if (sorted != axis_range(sorted.front(), x.rank()) || !scale) {
    return batch_norm(b, x, mean_over(b, x, sorted), variance_over(b, x, sorted),
                      along_axes(b, scale, x, sorted), along_axes(b, offset, x, sorted), epsilon);
  }
  const Dim length = scale.size();
  const Value offsets = offset ? b.reshape(offset, {length}) : b.full(x.dtype(), {length}, 0);
  const Value rows = b.reshape_axes(x, sorted.front(), std::ssize(sorted), {length});
  const Value y = b.make(Op::kLayerNorm, {rows, b.reshape(scale, {length}), offsets},
                         LayerNormAttrs{.epsilon = epsilon});
  return b.reshape(y, x.shape());
}

Value rms_norm(Builder& b, Value x, const Ints& axes, double epsilon) {
  return x * b.apply(Op::kRsqrt, mean_over(b, x * x, axes) + epsilon);
}

Value l2_normalize(Builder& b, Value x, const Ints& axes, double least_square) {
  return x * b.apply(Op::kRsqrt, b.max(b.reduce(Op::kReduceSum, x * x, axes, true), least_square));
}

Value mean_over(Builder& b, Value x, const Ints& axes) {
  return b.reduce(Op::kReduceMean, x, axes, true);
}

Value variance_over(Builder& b, Value x, const Ints& axes) {
  const Value centred = x - mean_over(b, x, axes);
  return mean_over(b, centred * centred, axes);
}

}  // namespace tensorferry::keras

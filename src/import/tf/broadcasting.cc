#include "import/tf/broadcasting.h"

#include <algorithm>

#include "ir/axes.h"
#include "ir/families/indexing.h"

namespace tensorferry::tf {
namespace {

/// 1 if they differ, and otherwise 0.
Dim is_unequal(Dim x, Dim y) { return never_equal(x, y) ? 1 : clamp(max(x - y, y - x), 0, 1); }

Dim shapes_differ(const Dims& first, const Dims& second) {
  if (first.size() != second.size()) return 1;
  Dim differ = 0;
  for (size_t i = 0; i < first.size(); ++i) differ = max(differ, is_unequal(first[i], second[i]));
  return differ;
}

/// For each axis of the broadcast, 1 if it is listed for the shape `own`, and otherwise 0.
Dims is_listed(const Dims& own, const Dims& other) {
  Dims flags = left_padded(own, std::ssize(other));
  for (Dim& flag : flags) flag = min(1 - is_unequal(flag, 1), shapes_differ(own, other));
  return flags;
}

Operand axes_for(Builder& b, const Dims& own, const Dims& other, DType dtype) {
  const Value flags = b.cast(b.vector(is_listed(own, other)), DType::kBool);
  Operand axes = b.cast(true_places(b, flags), dtype);
  if (!flags.constant()) axes.parts = {axes.tensor(), b.vector(own), b.vector(other)};
  return axes;
}

}  // namespace

Operands stretched_axes(Builder& b, const Dims& first, const Dims& second, DType dtype) {
  return {axes_for(b, first, second, dtype), axes_for(b, second, first, dtype)};
}

Value sum_stretched_axes(Builder& b, Value x, const Operand& axes) {
  if (axes.kind != Operand::Kind::kTensor || axes.parts.size() == 1) return {};
  Dims own = b.dims_of(axes.parts[1], {.lower = 0});
  Dims other = b.dims_of(axes.parts[2], {.lower = 0});
  const Dims listed = is_listed(own, other);
  if (x.rank() < std::ssize(listed)) return {};
  own = left_padded(own, std::ssize(listed));
  other = left_padded(other, std::ssize(listed));
  Dims result = x.shape();
  Dims split;
  Ints summed;
  for (size_t axis = 0; axis < result.size(); ++axis) {
    const Dim size = result[axis];
    if (axis >= listed.size() || listed[axis] == 0 || size == own[axis] || size == 1) {
      split.push_back(size);
      continue;
    }
    // An axis that may or may not be summed becomes two: [1, size] or [size, 1].
    const bool is_sure = listed[axis] == 1 || (own[axis] == 1 && size == other[axis]);
    const Dim is_summed = is_sure ? 1 : b.opaque_size(listed[axis]);
    result[axis] = size + is_summed * (1 - size);
    if (!is_sure) split.push_back(result[axis]);
    summed.push_back(std::ssize(split));
    split.push_back(1 + is_summed * (size - 1));
  }
  return b.reshape(b.reduce(Op::kReduceSum, b.reshape(x, split), summed, true), result);
}

}  // namespace tensorferry::tf

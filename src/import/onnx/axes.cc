#include "import/onnx/axes.h"

#include <algorithm>

#include "ir/axes.h"
#include "support/errors.h"

namespace tensorferry::onnx {
namespace {

bool is_never_negative(Value indices) {
  constexpr int kMostOpsBack = 8;
  for (int step = 0; step < kMostOpsBack; ++step, indices = indices.input(0)) {
    if (const Tensor* known = indices.constant()) {
      return std::ranges::all_of(known->ints(), [](int64_t index) { return index >= 0; });
    }
    if (const auto known = known_dims(indices)) {
      return std::ranges::all_of(*known, [](Dim index) { return always_le(0, index); });
    }
    if (indices.is(Op::kIota) || indices.is(Op::kNonZero) || indices.is(Trait::kFindsIndex) ||
        indices.is(Op::kNonMaxSuppression) || (indices.is(Op::kTopK) && indices.index == 1)) {
      return true;
    }
    const bool copies = indices.is(Op::kReshape) || indices.is(Op::kTranspose) ||
                        indices.is(Op::kSlice) || indices.is(Op::kBroadcast) ||
                        indices.is(Op::kTile) || indices.is(Op::kGather);
    if (!copies) break;
  }
  return false;
}

}  // namespace

Value along(Builder& b, Value vector, int64_t axis, int64_t rank) {
  return b.reshape(vector, chain({vector.size()}, Dims(rank - 1 - normalize_axis(axis, rank), 1)));
}

Value from_start(Builder& b, Value indices, const Arg& size) {
  require(is_index(indices.dtype()), "the indices are {}", name_of(indices.dtype()));
  if (is_never_negative(indices)) return indices;
  return b.select(b.less(indices, 0), indices + size, indices);
}

Dims for_axes(Builder& b, Dims usual, Value axes, const Dims& values) {
  const int64_t rank = std::ssize(usual);
  const int64_t count = std::ssize(values);
  require(!axes || !never_equal(axes.size(), count), "there are {} values for other axes", count);
  if (axes && axes.constant() == nullptr && rank > 0) {
    const Value places = b.reshape(from_start(b, axes, rank), {count, 1});
    return b.dims_of(b.scatter_nd(b.vector(usual), places, b.vector(values)));
  }
  const Ints places = axes && axes.constant() ? axes.constant()->ints() : axis_range(0, count);
  for (int64_t i = 0; i < count; ++i) usual[normalize_axis(places[i], rank)] = values[i];
  return usual;
}

Value names_axis(Builder& b, Value axes, int64_t rank) {
  const Value places = b.unsqueeze(from_start(b, axes, rank), 1);
  return b.reduce(Op::kReduceMax, b.equal(places, b.iota(rank)), {0});
}

}  // namespace tensorferry::onnx

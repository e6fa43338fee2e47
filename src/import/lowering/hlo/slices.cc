#include "import/lowering/hlo/slices.h"

#include <algorithm>

#include "ir/axes.h"
#include "ir/families/indexing.h"
#include "support/errors.h"

namespace tensorferry::lowering::hlo {
namespace {

Values clamped_starts(Builder& b, Value x, const Values& starts, const Dims& sizes) {
  require(starts.size() == x.rank() && sizes.size() == x.rank(),
          "the starts and the sizes do not fit {}", to_string(x.type()));
  Values inside;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const Dim room = x.dim(axis) - sizes[axis];
    require(!always_lt(room, 0), "a slice of {} does not fit {}", to_string(sizes),
            to_string(x.type()));
    const Value start = b.reshape(as_indices(b, starts[axis]), {});
    inside.push_back(room == 0 ? b.scalar(start.dtype(), 0) : clamped(b, start, room));
  }
  return inside;
}

Value with_gaps(Builder& b, Value x, int64_t axis, Dim gap, const Arg& filler) {
  const Dim size = x.dim(axis);
  const Value spaced = b.pad_axis(b.unsqueeze(x, axis + 1), axis + 1, 0, gap, filler);
  return b.slice_axis(b.reshape_axes(spaced, axis, 2, {size * (gap + 1)}), axis, 0,
                      max(size * (gap + 1) - gap, 0));
}

}  // namespace

Value as_indices(Builder& b, Value integers) {
  const DType dtype = integers.dtype();
  require(is_integer(dtype), "the indices are {}, not integers", name_of(dtype));
  if (holds_all(DType::kI32, dtype)) return b.cast(integers, DType::kI32);
  const Value wide = b.cast(integers, DType::kI64);
  return dtype == DType::kU64 ? b.select(b.less(wide, 0), INT64_MAX, wide) : wide;
}

Value clamped(Builder& b, Value indices, Dim last) { return b.max(b.min(indices, last), 0); }

bool counts_along(Value x, int64_t axis) {
  if (!is_index(x.dtype())) return false;
  const Dim size = x.dim(axis);
  if (const Tensor* known = x.constant()) {
    const int64_t stride = product(part(x.shape(), axis + 1, x.rank())).value();
    int64_t position = 0;
    return std::ranges::all_of(known->ints(), [&](int64_t element) {
      return element == position++ / stride % size.value();
    });
  }
  if (x.is(Op::kCast)) return counts_along(x.input(0), axis);
  if (!x.is(Op::kBroadcast) && !x.is(Op::kReshape)) return x.is(Op::kIota);
  // Both must leave the axis as it is, with as many elements after it if it is a reshape.
  const Value source = x.input(0);
  for (int64_t own = 0; own < source.rank(); ++own) {
    const Dims after = part(source.shape(), own + 1, source.rank());
    const bool is_same = x.is(Op::kBroadcast)
                             ? std::ssize(after) == x.rank() - axis - 1
                             : product(after) == product(part(x.shape(), axis + 1, x.rank()));
    if (is_same && source.dim(own) == size) return counts_along(source, own);
  }
  return false;
}

Values starts_in(Builder& b, Value vector, int64_t rank) {
  require(vector.rank() == 1 && !never_equal(vector.dim(0), rank),
          "starts of shape {} do not fit a tensor of rank {}", to_string(vector.shape()), rank);
  Values scalars;
  for (int64_t axis = 0; axis < rank; ++axis) scalars.push_back(b.take(vector, 0, axis));
  return scalars;
}

Value dynamic_slice(Builder& b, Value x, const Values& starts, const Dims& sizes) {
  const Values inside = clamped_starts(b, x, starts, sizes);
  Dims known_starts(x.rank(), 0);
  Dims known_sizes = x.shape();
  Ints computed;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (const auto known = known_dims(inside[axis])) {
      known_starts[axis] = known->front();
      known_sizes[axis] = sizes[axis];
    } else {
      computed.push_back(axis);
    }
  }
  x = b.slice(x, known_starts, known_sizes);
  // These gather, so that no size depends on the data.
  for (const int64_t axis : computed) {
    const Value start = inside[axis];
    x = sizes[axis] == 1 ? b.unsqueeze(b.gather(x, start, axis), axis)
                         : b.gather(x, b.iota(sizes[axis], start.dtype()) + start, axis);
  }
  return x;
}

Value dynamic_update_slice(Builder& b, Value x, Value update, const Values& starts) {
  Values inside = clamped_starts(b, x, starts, update.shape());
  if (update.shape() == x.shape()) return update;
  if (update.shape() == chain({1}, part(x.shape(), 1, x.rank()))) {
    // Loops fill their results so, and the passes and targets know this form.
    return scatter_rows(b, x, inside.front(), b.squeeze(update, {0}), Combine::kReplace);
  }
  for (Value& start : inside) start = b.cast(start, DType::kI64);
  return b.make(Op::kUpdateSlice, {x, update, b.stack(inside, 0)});
}

Value pad(Builder& b, Value x, const std::vector<Padding>& padding, const Arg& filler) {
  require(padding.size() == x.rank(), "the padding does not fit {}", to_string(x.type()));
  Dims low;
  Dims high;
  Dims starts;
  Dims sizes;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const Padding& own = padding[axis];
    if (own.interior != 0) x = with_gaps(b, x, axis, own.interior, filler);
    low.push_back(max(own.low, 0));
    high.push_back(max(own.high, 0));
    starts.push_back(low.back() - own.low);
    sizes.push_back(x.dim(axis) + own.low + own.high);
  }
  return b.slice(b.pad(x, low, high, filler), starts, sizes);
}

std::vector<Padding> padding_from(const Dims& low, const Dims& high, const Dims& interior) {
  require(low.size() == high.size() && low.size() == interior.size(),
          "the lists of padding differ in length");
  std::vector<Padding> padding;
  for (size_t i = 0; i < low.size(); ++i) padding.push_back({low[i], high[i], interior[i]});
  return padding;
}

}  // namespace tensorferry::lowering::hlo

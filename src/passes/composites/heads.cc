// Gives the operands of an attention the op's axes, in the layout in which the keys are stored.
#include "passes/composites/heads.h"

#include <cmath>

#include "ir/axes.h"

namespace tensorferry {
namespace {

/// A reshape that differs in one size changes nothing: it only says that two sizes are equal.
Value without_renaming(Value x) {
  if (!x.is(Op::kReshape) || x.input(0).rank() != x.rank() || x.rank() < 3) return x;
  const Value named = x.input(0);
  return part(named.shape(), 1, x.rank()) == part(x.shape(), 1, x.rank()) ? named : x;
}

/// The same, where the last two axes have been exchanged since.
Value as_stored(Builder& b, Value x) {
  if (!x.is(Op::kTranspose) || x.as<TransposeAttrs>().perm.front() != 0) return without_renaming(x);
  return b.transpose(without_renaming(x.input(0)), x.as<TransposeAttrs>().perm);
}

/// [B, G, T, D], from the [B, H, T, D] in which each head is repeated for its group.
Value without_repeats(Builder& b, Value x) {
  const bool is_transposed = x.is(Op::kTranspose);
  const Ints perm = is_transposed ? x.as<TransposeAttrs>().perm : axis_range(0, 4);
  const Value stored = is_transposed ? x.input(0) : x;
  if (!stored.is(Op::kReshape) || !stored.input(0).is(Op::kBroadcast)) return x;
  const Value repeated = stored.input(0);
  const int64_t axis = perm[1];
  if (repeated.rank() != 5) return x;
  Dims once = repeated.shape();
  once[axis + 1] = 1;
  Dims shared = stored.shape();
  shared[axis] = once[axis];
  const bool repeats_heads = left_padded(repeated.input(0).shape(), 5) == once &&
                             once[axis].is_constant() &&
                             shared == pick(once, other_axes({axis + 1}, 5));
  return repeats_heads ? b.transpose(b.reshape(repeated.input(0), shared), perm) : x;
}

/// Whether a transpose made the heads of `x` come before its steps.
bool is_stored_by_steps(Value x) {
  constexpr int kMostSteps = 4;
  if (x.dim(1) == 1) return true;
  for (int step = 0; step < kMostSteps; ++step) {
    if (!x.is(Op::kSlice) && !x.is(Op::kReshape) && !x.is(Op::kBroadcast)) break;
    x = x.input(0);
  }
  return x.is(Op::kTranspose);
}

Value with_size(Builder& b, Value x, int64_t axis, Dim size) {
  Dims shape = x.shape();
  shape[axis] = size;
  return b.broadcast_to(x, shape);
}

}  // namespace

Value reshaped_alike(Builder& b, Value x, const Dims& from, const Dims& to) {
  const Dims own = left_padded(x.shape(), std::ssize(from));
  const int64_t shortest = std::min(std::ssize(from), std::ssize(to));
  int64_t back = 1;
  while (back < shortest && from.end()[-1 - back] == to.end()[-1 - back]) ++back;
  int64_t front = 0;
  while (front + back < shortest && from[front] == to[front]) ++front;
  const auto middle = [&](const Dims& shape) {
    return part(shape, front, std::ssize(shape) - back);
  };
  if (product(middle(from)) != product(middle(to))) {
    front = 0;
    back = 1;
  }
  const auto around = [&](const Dims& sizes) {
    return chain(part(own, 0, front), sizes, part(own, std::ssize(own) - back, std::ssize(own)));
  };
  if (product(middle(own)) == 1) return b.reshape(x, around(Dims(middle(to).size(), 1)));
  return b.reshape(b.broadcast_to(x, around(middle(from))), around(middle(to)));
}

Value attend_in_heads(Builder& b, Attention attention, const Dims& shape,
                      const IsWanted& is_wanted) {
  const int64_t rank = std::ssize(shape);
  const Dims leading = part(shape, 0, rank - 2);
  const bool has_heads = rank > 3;
  const Dim heads = has_heads ? leading.back() : Dim(1);
  const Dim batch = product(has_heads ? part(leading, 0, rank - 3) : leading);
  const auto in_heads = [&](Value x) {
    const Dims own = left_padded(x.shape(), rank);
    const Dims matrix = part(own, rank - 2, rank);
    if (rank > 4)
      return reshaped_alike(b, x, chain(leading, matrix), chain({batch, heads}, matrix));
    return b.reshape(x, has_heads ? own : chain({rank == 3 ? own[0] : Dim(1), 1}, matrix));
  };
  Value key = in_heads(as_stored(b, attention.key));
  Value value = in_heads(as_stored(b, attention.value));
  const Value shared_key = without_repeats(b, key);
  const Value shared_value = without_repeats(b, value);
  if (shared_key.dim(1) == shared_value.dim(1)) {
    key = shared_key;
    value = shared_value;
  }
  const Dim width = key.dim(3);
  if (!is_static(Dims{heads, key.dim(1), width, value.dim(3)}) || key.dim(1) != value.dim(1) ||
      heads * width * value.dim(3) == 0 || !std::isnormal(static_cast<float>(attention.scale))) {
    return {};
  }

  const bool packs = is_stored_by_steps(key);
  const auto laid_out = [&](Value x) { return packs ? pack_heads(b, x) : x; };
  const Dims query_shape{batch, heads, shape[rank - 2], width};
  attention.query = laid_out(b.broadcast_to(in_heads(attention.query), query_shape));
  attention.key = laid_out(with_size(b, key, 2, value.dim(2)));
  attention.value = laid_out(value);
  if (packs) attention.heads = heads.value();
  for (Value* mask : {&attention.bias, &attention.keep}) {
    if (*mask) *mask = in_heads(*mask);
  }
  const Value y = attention.build(b);
  // Even its decomposition is better than a repetition of the keys and the values.
  const bool saves_copies = key == shared_key && key.dim(1) != heads && key.dim(1) != 1;
  if (!saves_copies && !is_wanted(y)) return {};
  return b.reshape(packs ? unpack_heads(b, y, heads) : y, shape);
}

}  // namespace tensorferry

// Rotary embeddings: pairs of features, each turned by an angle.
#include "ir/axes.h"
#include "ir/families/attention.h"
#include "passes/composites/algebra.h"
#include "passes/composites/composites.h"

namespace tensorferry {
namespace {

/// The first and the second elements of the pairs along a last axis.
struct Pairs {
  Value first;
  Value second;
  bool interleaved = false;
};

Dims halved(Dims shape) {
  shape.back() = floor_div(shape.back(), 2);
  return shape;
}

bool has_pairs(Value x) {
  return x.rank() > 0 && x.dim(-1).is_constant() && x.dim(-1) != 0 && x.dim(-1).value() % 2 == 0;
}

/// What `whole` was joined from, by a concatenation or by a stack and a reshape. Each has the
/// elements of a half in their order, but perhaps not its shape.
std::optional<Pairs> joined_in(Value whole) {
  const Value joined = without_reshape(whole);
  if (!has_pairs(whole) || !joined.is(Op::kConcat) || joined.node->inputs.size() != 2 ||
      joined.input(0).shape() != joined.input(1).shape()) {
    return std::nullopt;
  }
  const Value first = joined.input(0);
  const Dim run = product(part(first.shape(), joined.as<AxisAttrs>().axis, first.rank()));
  if (run != 1 && run * 2 != whole.dim(-1)) return std::nullopt;
  return Pairs{without_reshape(first), without_reshape(joined.input(1)), run * 2 != whole.dim(-1)};
}

/// The tensor from which `half` takes the first or the second element of each pair. That may be
/// reshaped, to have an axis for the two.
Value source_of(Value half, int64_t place, bool interleaved, Dim pairs) {
  half = without_reshape(half);
  if (!half.is(Op::kSlice)) return {};
  const Value whole = half.input(0);
  const auto& [start, size, step] = half.as<SliceAttrs>();
  if (size != halved(whole.shape())) return {};
  const bool has_own_axis = interleaved && whole.dim(-1) == 2;
  const bool is_half =
      interleaved ? start.back() == place && (has_own_axis || step.back() == 2)
                  : start.back() == pairs * place && size.back() == pairs && step.back() == 1;
  return is_half && has_pairs(whole) ? without_reshape(whole) : Value();
}

/// The tensor that was split into these, perhaps in another shape.
Value split_into(const Pairs& halves, Dim pairs) {
  const Value whole = source_of(halves.first, 0, halves.interleaved, pairs);
  return whole == source_of(halves.second, 1, halves.interleaved, pairs) ? whole : Value();
}

Value half_of(Builder& b, Value x, int64_t place, bool interleaved) {
  const Dim pairs = halved(x.shape()).back();
  return b.slice_axis(x, -1, interleaved ? Dim(place) : pairs * place, pairs, interleaved ? 2 : 1);
}

/// Whether the node does to all elements of a row what it does to one.
bool treats_columns_alike(Value x) {
  if (x.node->inputs.empty() || x.input(0).rank() == 0 || x.input(0).dim(-1) != x.dim(-1)) {
    return false;
  }
  switch (x.node->op) {
    case Op::kAssume:
    case Op::kBroadcast:
    case Op::kReshape:
    case Op::kSlice:
      return true;
    case Op::kTranspose:
      return x.as<TransposeAttrs>().perm.back() == x.rank() - 1;
    case Op::kGather:
      return x.as<AxisAttrs>().axis < x.input(0).rank() - 1;
    default:
      return x.is(Trait::kElementwise) &&
             std::all_of(x.node->inputs.begin() + 1, x.node->inputs.end(),
                         [](Value other) { return other.size() == 1; });
  }
}

/// Whether both elements of each pair are the same, as their cosines and sines must be.
bool has_equal_halves(Builder& b, Value table, bool interleaved) {
  constexpr int kMostSteps = 12;
  for (int step = 0; step < kMostSteps && has_pairs(table); ++step) {
    if (const auto halves = joined_in(table)) {
      return halves->interleaved == interleaved && halves->first == halves->second;
    }
    if (const Value repeated = without_reshape(table); repeated.is(Op::kBroadcast)) {
      const Dims own = left_padded(repeated.input(0).shape(), repeated.rank());
      const int64_t axis = repeated.rank() - (interleaved ? 1 : 2);
      const bool spans_row = interleaved || repeated.dim(-1) * 2 == table.dim(-1);
      if (axis >= 0 && own[axis] == 1 && repeated.dim(axis) == 2 && spans_row) return true;
    }
    if (table.constant() != nullptr) {
      const Tensor* first = half_of(b, table, 0, interleaved).constant();
      const Tensor* second = half_of(b, table, 1, interleaved).constant();
      return first != nullptr && second != nullptr && first->reals() == second->reals();
    }
    if (!treats_columns_alike(table)) break;
    table = table.input(0);
  }
  return false;
}

/// The operands of a kRotary node.
struct Rotation {
  Value x;
  Value cos;
  Value sin;
  bool interleaved = false;
};

bool is_loose(Value x, Op op) { return x.is(op) && !must_stay_as_written(*x.node); }

/// x * cos + join(-second, first) * sin, with a cosine and a sine for each element.
std::optional<Rotation> from_swapped_halves(Builder& b, Value y, Value straight, Value crossed) {
  if (!is_loose(straight, Op::kMul) || !is_loose(crossed, Op::kMul)) return {};
  for (const size_t place : {0, 1}) {
    const Value swapped = crossed.input(place);
    const auto halves = joined_in(swapped);
    if (!halves || !halves->first.is(Op::kNeg) || swapped.dim(-1) != y.dim(-1)) continue;
    const bool interleaved = halves->interleaved;
    const Value stored =
        split_into({halves->second, halves->first.input(0), interleaved}, halved(y.shape()).back());
    const size_t own = without_reshape(straight.input(0)) == stored ? 0 : 1;
    const Value x = straight.input(own);
    const Value cos = straight.input(1 - own);
    const Value sin = crossed.input(1 - place);
    if (without_reshape(x) != stored || x.shape() != swapped.shape() ||
        !has_equal_halves(b, cos, interleaved) || !has_equal_halves(b, sin, interleaved)) {
      continue;
    }
    const Value whole = b.broadcast_to(x, y.shape());
    const Value cosines = half_of(b, cos, 0, interleaved);
    return Rotation{whole, cosines, half_of(b, sin, 0, interleaved), interleaved};
  }
  return {};
}

/// The other operand of a product with `factor`.
Value times(Value product, Value factor) {
  if (!is_loose(product, Op::kMul)) return {};
  if (product.input(0) == factor) return product.input(1);
  return product.input(1) == factor ? product.input(0) : Value();
}

/// join(first * cos - second * sin, second * cos + first * sin), with an angle for each pair.
std::optional<Rotation> from_turned_halves(Builder& b, Value y) {
  const auto halves = joined_in(y);
  if (!halves || !is_loose(halves->first, Op::kSub) || !is_loose(halves->second, Op::kAdd))
    return {};
  const Value straight = halves->first.input(0);
  const Value crossed = halves->first.input(1);
  const Dims shape = halves->first.shape();
  if (!is_loose(straight, Op::kMul) || !is_loose(crossed, Op::kMul) || shape.empty() ||
      shape.back() * 2 != y.dim(-1)) {
    return {};
  }
  for (const int order : {0, 1, 2, 3}) {
    const Value first = straight.input(order % 2);
    const Value second = crossed.input(order / 2);
    const Value cos = times(straight, first);
    const Value sin = times(crossed, second);
    const Value stored = split_into({first, second, halves->interleaved}, shape.back());
    const auto are_terms = [&](size_t place) {
      return times(halves->second.input(place), second) == cos &&
             times(halves->second.input(1 - place), first) == sin;
    };
    if (!stored || first.shape() != shape || second.shape() != shape) continue;
    if (!are_terms(0) && !are_terms(1)) continue;
    const Value x = b.reshape(stored, chain(part(shape, 0, first.rank() - 1), {y.dim(-1)}));
    return Rotation{x, cos, sin, halves->interleaved};
  }
  return {};
}

std::optional<Rotation> rotation_in(Builder& b, Value y) {
  if (!y.is(Op::kAdd)) return from_turned_halves(b, y);
  if (!has_pairs(y)) return std::nullopt;
  const auto found = from_swapped_halves(b, y, y.input(0), y.input(1));
  return found ? found : from_swapped_halves(b, y, y.input(1), y.input(0));
}

}  // namespace

Value as_rotary(Builder& b, Value y, const IsWanted& is_wanted) {
  const auto rotation = rotation_in(b, y);
  if (!rotation) return {};
  // Heads that were transposed are turned where they lie, so that attention can read them there.
  const Value x = rotation->x;
  const bool is_moved = x.is(Op::kTranspose) && x.as<TransposeAttrs>().perm.back() == x.rank() - 1;
  const Ints perm = is_moved ? x.as<TransposeAttrs>().perm : axis_range(0, x.rank());
  Values operands{x, rotation->cos, rotation->sin};
  for (Value& operand : operands) {
    operand = b.reshape(operand, left_padded(operand.shape(), x.rank()));
    operand = b.transpose(operand, inverse_permutation(perm));
  }
  const Value turned = b.make(Op::kRotary, operands, RotaryAttrs{rotation->interleaved});
  return is_wanted(turned) ? b.reshape(b.transpose(turned, perm), y.shape()) : Value();
}

}  // namespace tensorferry

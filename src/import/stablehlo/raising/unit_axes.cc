#include <algorithm>

#include "import/stablehlo/raising/spellings.h"
#include "ir/axes.h"

namespace tensorferry::stablehlo {
namespace {

/// The axes of `x` that its operand has too, if it is a reshape that only adds some of size 1.
std::optional<Ints> older_axes(Value x) {
  if (!x.is(Op::kReshape) || x.input(0).rank() >= x.rank()) return std::nullopt;
  const Dims& before = x.input(0).shape();
  Ints kept;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (kept.size() < before.size() && x.dim(axis) == before[kept.size()]) {
      kept.push_back(axis);
    } else if (x.dim(axis) != 1) {
      return std::nullopt;
    }
  }
  return kept.size() == before.size() ? std::optional(kept) : std::nullopt;
}

/// Those of the `axes` that are `kept`, as places among the kept ones.
Ints renumbered(const Ints& axes, const Ints& kept) {
  Ints places;
  for (const int64_t axis : axes) {
    if (contains(kept, axis)) places.push_back(std::ranges::find(kept, axis) - kept.begin());
  }
  return places;
}

Value elementwise_without(Builder& b, Value y) {
  for (const Value x : y.node->inputs) {
    const auto kept = x.shape() == y.shape() ? older_axes(x) : std::nullopt;
    if (!kept) continue;
    Values operands;
    for (const Value each : y.node->inputs) {
      const Dims shape = pick(left_padded(each.shape(), y.rank()), *kept);
      operands.push_back(each.rank() == 0 ? each : b.reshape(each, shape));
    }
    return b.make(y.node->op, operands, y.attrs());
  }
  return {};
}

Value moved_or_reduced_without(Builder& b, Value y) {
  const bool reduces = y.is(Trait::kReduction) && !y.is(Trait::kFindsIndex);
  const auto kept = reduces || y.is(Op::kTranspose) ? older_axes(y.input(0)) : std::nullopt;
  if (!kept) return {};
  const Value x = y.input(0).input(0);
  return reduces ? b.reduce(y.node->op, x, renumbered(y.as<AxesAttrs>().axes, *kept), true)
                 : b.transpose(x, renumbered(y.as<TransposeAttrs>().perm, *kept));
}

}  // namespace

Value without_unit_axes(Builder& b, Value y) {
  const Value last = y.is(Op::kReshape) ? y.input(0) : y;
  return y.is(Trait::kElementwise) ? elementwise_without(b, y) : moved_or_reduced_without(b, last);
}

}  // namespace tensorferry::stablehlo

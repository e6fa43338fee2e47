#pragma once

#include "ir/builder.h"

namespace tensorferry::stablehlo {

/// `lower` is at most `upper`, or in an equation equal to it.
struct SizeRelation {
  Dim lower;
  Dim upper;
  bool is_equation = false;

  [[nodiscard]] Dim excess() const { return upper - lower; }
};

/// What the condition of a shape assertion says, if it compares two sizes.
inline std::optional<SizeRelation> size_relation(Value condition) {
  if (!condition.is(Trait::kComparison)) return std::nullopt;
  const auto left = known_dims(condition.input(0));
  const auto right = known_dims(condition.input(1));
  if (!left || !right || left->size() != 1 || right->size() != 1) return std::nullopt;
  return SizeRelation{left->front() + (condition.is(Op::kLess) ? 1 : 0), right->front(),
                      condition.is(Op::kEqual)};
}

}  // namespace tensorferry::stablehlo

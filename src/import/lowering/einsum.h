#pragma once

#include <string>
#include <string_view>

#include "ir/builder.h"

// Contractions over labelled axes, as transposes around one matrix product.
namespace tensorferry::lowering {

/// A tensor with a label on each axis: a letter, or for the axes that an ellipsis stands for, the
/// negative distance from its end.
struct Labelled {
  Value value;
  Ints labels;

  [[nodiscard]] Ints axes_of(const Ints& wanted) const;
  [[nodiscard]] Dims sizes_of(const Ints& wanted) const;
  [[nodiscard]] Value arranged(Builder& b, const Ints& order) const;
};

/// Those of one operand of an equation, such as "...ij".
Ints labels_in(std::string_view subscripts, int64_t ellipsis_rank);
Labelled with_labels(Value x, std::string_view subscripts);
Ints without(Ints labels, const Ints& unwanted);

/// Sums the product over the labels that `result` lacks.
Value einsum(Builder& b, const Labelled& x, const Labelled& y, const Ints& result);

/// Enough for three tensors of the highest rank.
constexpr size_t kLongestEquation = 256;
/// Of one or two operands, by an equation that spells out its result.
Value einsum(Builder& b, const std::string& equation, const Values& operands);

}  // namespace tensorferry::lowering

#pragma once

#include "import/common/operand.h"
#include "ir/builder.h"

namespace tensorferry {

/// A list of tensors, such as a TensorArray: a buffer with a row for each element, zero where none
/// is set.
///
/// Until something is stored the list is blank, and has only a length. Along an axis on which the
/// elements may differ, the buffer is as wide as the widest, and each element's size is kept too.
class List {
 public:
  /// What the source says of the elements' shape: nothing, or sizes that are -1 where it cannot
  /// tell.
  using Hint = std::optional<Dims>;
  using IsKnown = std::function<bool(Dim)>;

  List(Builder& b, const Operand& operand);
  /// `declared` is the list's element_shape.
  static List blank(Builder& b, Value declared, Dim length);
  static Hint hint_from(Builder& b, Value element_shape);

  [[nodiscard]] Operand operand() const;
  [[nodiscard]] Dim length() const { return buffer_.dim(0); }
  [[nodiscard]] bool is_blank() const { return is_blank_; }
  [[nodiscard]] Value declared() const;
  /// Whether the elements are not known to have one shape.
  [[nodiscard]] bool may_be_ragged() const;

  /// A blank list as zeros, to be read. `trailing` are axes that the source does not count.
  [[nodiscard]] List filled(DType dtype, const Hint& hint, const Dims& trailing) const;
  /// The same list, in a form that `other` can take too, and that has only sizes that are known.
  [[nodiscard]] List widened(const List& other, const IsKnown& is_known) const;

  [[nodiscard]] List resized(Dim length) const;
  [[nodiscard]] List appended(Value item) const;
  /// `indices` is a scalar with one item, or a vector with a stack of them.
  [[nodiscard]] List written(Value indices, Value items, bool grows,
                             Combine combine = Combine::kReplace) const;
  /// A list of the consecutive pieces of `x` that have these lengths.
  [[nodiscard]] List split_from(Value x, Value lengths) const;
  /// Element by element. One that is not set, or lies beyond the end, counts as zeros.
  [[nodiscard]] List plus(const List& other) const;
  [[nodiscard]] List zeroed() const;

  // For lists that are not blank.

  [[nodiscard]] Value element(Value index, const Hint& hint) const;
  /// With these sizes along the elements' first axis, which those that are set have already.
  [[nodiscard]] List with_leading_sizes(Value sizes) const;
  [[nodiscard]] List selected(Value indices) const;
  [[nodiscard]] Value stacked(const Hint& hint) const;
  /// The elements joined along their first axis, and their sizes along it.
  [[nodiscard]] Values concatenated(const Hint& hint) const;

 private:
  explicit List(Builder& b) : b_(&b) {}

  [[nodiscard]] int64_t rank() const { return std::ssize(extents_); }
  [[nodiscard]] Dim width(int64_t axis) const { return buffer_.dim(axis + 1); }
  [[nodiscard]] List holding(Value rows) const;
  [[nodiscard]] List with_rows(const std::function<Value(Value rows, Value unset)>& change) const;
  [[nodiscard]] Value widest(int64_t axis) const;
  [[nodiscard]] Value sizes_along(int64_t axis) const;
  [[nodiscard]] Value as_declared(Value items, int64_t leading) const;
  [[nodiscard]] Value trimmed(const Hint& hint, int64_t first_axis) const;
  void track_sizes(int64_t axis);
  List make_room(Value items, int64_t leading);

  Builder* b_;
  Value buffer_;
  bool is_blank_ = false;
  /// For each axis of the elements: null if they agree, or else their sizes, with -1 where unset.
  Values extents_;
  /// Null once a branch or a loop has mixed lists that declare different ranks.
  Value declared_;
};

}  // namespace tensorferry

#pragma once

#include "import/lowering/einsum.h"

// Where the slices of a gather or a scatter lie.
namespace tensorferry::lowering::hlo {

/// The dimension numbers. The slices are the result of a gather, or the updates of a scatter.
struct SliceAxes {
  /// Axes of the slices that run within one slice. The others follow those of the indices.
  Ints window;
  /// Axes of the operand of which a slice has one element, and which it leaves out.
  Ints collapsed;
  /// Axes of the operand that go together with these axes of the indices.
  Ints operand_batch;
  Ints index_batch;
  /// The axis of the operand that each element of an index vector is for.
  Ints indexed;
  /// The axis of the indices that holds the vectors. It is their rank if they are scalars.
  int64_t index_vector = 0;
};

/// Dimension numbers that fit their tensors. Axes are told by labels: an axis of the operand by its
/// number, and those that list the slices by the numbers after these.
class Placement {
 public:
  Placement(Builder& b, const Dims& operand, Value indices, const SliceAxes& axes);

  /// The sizes of the axes that list the slices, and their labels.
  [[nodiscard]] const Dims& list() const { return list_; }
  [[nodiscard]] Ints list_labels() const;
  /// For each axis of the slices.
  [[nodiscard]] const Ints& labels() const { return labels_; }
  /// The size of a slice along each axis of the operand, and the reverse.
  [[nodiscard]] Dims sizes_in(const Dims& slices) const;
  [[nodiscard]] Dims shape_of_slices(const Dims& sizes) const;

  /// Where each slice starts along an axis of the operand. Null if the indices do not say.
  [[nodiscard]] Value start(int64_t axis) const { return starts_.at(axis); }
  /// For a list of one slice: where that starts along each axis.
  [[nodiscard]] Values only_start() const;
  /// The axis of the list that goes with this one of the operand, if one does.
  [[nodiscard]] std::optional<int64_t> partner(int64_t axis) const { return partners_.at(axis); }
  /// Whether no two slices go to one batch.
  [[nodiscard]] bool has_one_slice_per_batch() const;

  /// The nearest start at which a slice of this size fits; null if that is always 0.
  [[nodiscard]] Value clamped_start(int64_t axis, Dim size) const;
  /// Which slices fit as they are. It broadcasts to the list.
  [[nodiscard]] Value fits(const Dims& sizes) const;
  /// With the operand's axes from `first` to before `end` as one, the places there that the slices
  /// cover, once clamped. The axes are the list's, and then those within a slice that are not 1.
  [[nodiscard]] Labelled places(const Dims& sizes, int64_t first, int64_t end) const;

 private:
  Builder& b_;
  Dims operand_;
  Dims list_;
  Ints labels_;
  Values starts_;
  std::vector<std::optional<int64_t>> partners_;
};

/// `x` with its axes in the order of `labels`. Those that only one of the two has are of size 1.
Value in_order(Builder& b, const Labelled& x, const Ints& labels);

}  // namespace tensorferry::lowering::hlo

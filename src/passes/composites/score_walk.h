#pragma once

#include "ir/families/attention.h"

namespace tensorferry {

/// Whether `x` puts 0 in the place of each NaN. PyTorch does so to the weights of an attention.
bool zeroes_nan(Value x);

/// What is known of an attention, up to some step of the path that its scores take.
class ScoreWalk {
 public:
  /// With `is_swapped`, the product has the keys along its rows.
  ScoreWalk(Builder& b, Value product, bool is_swapped);

  // Each of these says whether the step belongs to an attention.

  bool take(Value step, Value scores);
  bool transpose(const Ints& perm);
  bool reshape(const Dims& shape);

  /// The attention, if the path has ended in weights that `value` can be multiplied with.
  [[nodiscard]] std::optional<Attention> with_value(Value value) const;

 private:
  /// The steps come in this order, and only the softmax must be there.
  enum class Stage { kScaled, kTanh, kCapped, kBiased, kMasked, kWeights };

  bool advance(Stage next);
  bool advance_once(Stage next) { return stage_ != next && advance(next); }
  bool multiply(Value step, Value other);
  bool add(Value bias);
  bool mask(Value condition, bool keeps, Value otherwise);
  bool zero_where_masked(Value keep) { return keep == found_.keep && zero(Zeroing::kMasked); }
  bool zero(Zeroing which);

  Value without_scale(Value x);
  void move(const Dims& shape, const std::function<Value(Value)>& moved);
  /// Whether the transposes since the last reshape have left the axes that choose a key in place.
  [[nodiscard]] bool has_batch_in_front() const;

  Builder& b_;
  Dims batch_;  // Of the first product.
  Dims shape_;  // Of the scores, with the keys last.
  Ints order_;  // Of their axes, if they were transposed since the last reshape.
  /// Its operands have the axes of the scores, not yet those of the op.
  Attention found_;
  Stage stage_ = Stage::kScaled;
  bool is_moved_ = false;
  bool is_stretched_ = false;
};

}  // namespace tensorferry

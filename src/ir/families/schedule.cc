#include "ir/families/schedule.h"

namespace tensorferry {

Schedule::Schedule(Builder& builder, Dim steps, Value lengths)
    : b_(builder), steps_(steps), lengths_(lengths) {}

Schedule::Schedule(Builder& builder, Value mask, Direction direction)
    : b_(builder),
      steps_(mask.dim(0)),
      lengths_(b_.reduce(Op::kReduceSum, b_.cast(mask, DType::kI32), {0})),
      mask_(mask),
      is_backward_(direction == Direction::kBackward) {}

Value Schedule::count() const {
  if (mask_) return b_.cumsum(b_.cast(mask_, DType::kI32), 0, false, is_backward_);
  return b_.min(b_.unsqueeze(b_.iota(steps_, DType::kI32) + 1, 1), lengths_);
}

Value Schedule::latest() const { return b_.max(count() - 1, 0); }

Value Schedule::packed(Value x) const {
  if (!mask_) return x;
  // Only the skipped steps tie, as not every runtime's sort is stable.
  const Value time = b_.iota(steps_, DType::kI32);
  const Value counts = b_.transpose(b_.cast(mask_, DType::kI32), {1, 0});
  const Value order = b_.top_k(counts * (is_backward_ ? time + 1 : steps_ - time), steps_)[1];
  return at_steps(b_, x, b_.transpose(order, {1, 0}));
}

Value Schedule::unpacked(Value outputs) const {
  return mask_ ? at_steps(b_, outputs, latest()) : outputs;
}

Value Schedule::held(Value outputs, Value initial) const {
  if (!lengths_) return outputs;
  return b_.select(b_.unsqueeze(b_.less(0, count()), 2), at_steps(b_, outputs, latest()), initial);
}

Value Schedule::if_any_step(Value taken, Value otherwise) const {
  const Value length = lengths_ ? b_.unsqueeze(lengths_, 1) : b_.scalar(DType::kI64, steps_);
  return b_.select(b_.less(0, length), taken, otherwise);
}

}  // namespace tensorferry

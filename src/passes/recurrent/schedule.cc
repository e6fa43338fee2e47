#include "passes/recurrent/schedule.h"

namespace tensorferry {

Schedule::Schedule(Builder& builder, Dim steps, Value lengths)
    : b_(builder), steps_(steps), lengths_(lengths) {}

Schedule::Schedule(Builder& builder, Value mask, Direction direction)
    : b_(builder),
      steps_(mask.dim(0)),
      lengths_(b_.reduce(Op::kReduceSum, b_.cast(mask, DType::kI32), {0})),
      mask_(mask),
      is_backward_(direction == Direction::kBackward) {}

Value Schedule::count(bool exclusive) const {
  if (mask_) return b_.cumsum(b_.cast(mask_, DType::kI32), 0, exclusive);
  return b_.min(b_.unsqueeze(b_.iota(steps_, DType::kI32) + (exclusive ? 0 : 1), 1), lengths_);
}

Value Schedule::at_steps(Value x, Value steps) const {
  const Dim rows = x.dim(1);
  const Value places = b_.cast(steps, DType::kI64) * rows + b_.iota(rows);
  return b_.gather(b_.reshape_axes(x, 0, 2, {steps_ * rows}), places, 0);
}

Value Schedule::latest() const { return is_backward_ ? count(true) : b_.max(count(false) - 1, 0); }

Value Schedule::packed(Value x) const {
  if (!mask_) return x;
  // The sort is stable.
  const Value order = b_.top_k(b_.transpose(b_.cast(mask_, DType::kI32), {1, 0}), steps_)[1];
  return at_steps(x, b_.transpose(order, {1, 0}));
}

Value Schedule::unpacked(Value outputs) const {
  return mask_ ? at_steps(outputs, latest()) : outputs;
}

Value Schedule::held(Value outputs, Value initial) const {
  if (!lengths_) return outputs;
  const Value started = is_backward_ ? b_.less(count(true), lengths_) : b_.less(0, count(false));
  return b_.select(b_.unsqueeze(started, 2), at_steps(outputs, latest()), initial);
}

Value Schedule::if_any_step(Value taken, Value otherwise) const {
  const Value length = lengths_ ? b_.unsqueeze(lengths_, 1) : b_.scalar(DType::kI64, steps_);
  return b_.select(b_.less(0, length), taken, otherwise);
}

}  // namespace tensorferry

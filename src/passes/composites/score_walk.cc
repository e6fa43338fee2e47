#include "passes/composites/score_walk.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "ir/axes.h"
#include "ir/numbers.h"
#include "passes/composites/algebra.h"
#include "passes/composites/composites.h"
#include "passes/composites/heads.h"

namespace tensorferry {
namespace {

Value without_broadcast(Value x) { return x.is(Op::kBroadcast) ? x.input(0) : x; }

}  // namespace

bool zeroes_nan(Value x) {
  return x.is(Op::kSelect) && x.input(0).is(Op::kIsNan) && x.input(0).input(0) == x.input(2) &&
         uniform_number(x.input(1)) == 0.0;
}

ScoreWalk::ScoreWalk(Builder& b, Value product, bool is_swapped)
    : b_(b), batch_(part(product.shape(), 0, product.rank() - 2)), shape_(product.shape()) {
  found_.query = without_scale(product.input(is_swapped ? 1 : 0));
  found_.key = without_scale(product.input(is_swapped ? 0 : 1));
  if (is_swapped) {
    found_.query = b.move_axis(found_.query, -1, -2);
    std::swap(shape_[batch_.size()], shape_.back());
  } else {
    found_.key = b.move_axis(found_.key, -1, -2);
  }
}

bool ScoreWalk::take(Value step, Value scores) {
  if (step.is(Op::kTranspose)) return transpose(step.as<TransposeAttrs>().perm);
  if (step.is(Op::kReshape)) return reshape(step.shape());
  if (step.rank() != shape_.size()) return false;
  // A mask of open sizes may stretch the scores, which a move could not follow.
  is_stretched_ = is_stretched_ || step.shape() != shape_;
  shape_ = step.shape();
  switch (step.node->op) {
    case Op::kSoftmax:
      return step.as<AxisAttrs>().axis == step.rank() - 1 && advance_once(Stage::kWeights);
    case Op::kTanh:
      return advance_once(Stage::kTanh);
    case Op::kAdd:
      return add(step.input(step.input(0) == scores ? 1 : 0));
    case Op::kSelect:
      if (zeroes_nan(step)) return stage_ == Stage::kWeights && zero(Zeroing::kNan);
      return step.input(1) == scores ? mask(step.input(0), true, step.input(2))
                                     : mask(step.input(0), false, step.input(1));
    default:
      return multiply(step, step.input(step.input(0) == scores ? 1 : 0));
  }
}

bool ScoreWalk::transpose(const Ints& perm) {
  if (perm.back() != std::ssize(perm) - 1) return false;
  if (std::ranges::is_sorted(perm)) return true;
  order_ = order_.empty() ? perm : pick(order_, perm);
  move(pick(shape_, perm), [&](Value x) {
    return b_.transpose(b_.reshape(x, left_padded(x.shape(), std::ssize(perm))), perm);
  });
  return true;
}

bool ScoreWalk::reshape(const Dims& shape) {
  if (shape == shape_) return true;
  if (shape.empty() || shape.back() != shape_.back() || !has_batch_in_front()) return false;
  order_.clear();
  move(shape, [&](Value x) { return reshaped_alike(b_, x, shape_, shape); });
  return true;
}

std::optional<Attention> ScoreWalk::with_value(Value value) const {
  const Dims batch = part(shape_, 0, std::ssize(shape_) - 2);
  if (stage_ != Stage::kWeights) return std::nullopt;
  if (is_moved_ && (is_stretched_ || batch != batch_ || !has_batch_in_front())) return std::nullopt;
  Attention whole = found_;
  whole.value = value;
  return whole;
}

bool ScoreWalk::has_batch_in_front() const {
  if (order_.empty()) return true;
  const Ints axes = long_axes(shape_);
  const Ints sources = pick(order_, axes);
  Dim count = 1;
  for (size_t i = 0; i < axes.size() && count != product(batch_); ++i) {
    if (sources[i] != *std::min_element(sources.begin() + i, sources.end())) return false;
    count = count * shape_[axes[i]];
  }
  return count == product(batch_);
}

bool ScoreWalk::advance(Stage next) {
  const bool fits = stage_ <= next && (stage_ == Stage::kTanh) == (next == Stage::kCapped);
  stage_ = next;
  return fits;
}

Value ScoreWalk::without_scale(Value x) {
  if (must_stay_as_written(*x.node)) return x;
  const auto factor = with_number(x, Op::kMul);
  if (!factor || factor->x.shape() != x.shape()) return x;
  found_.scale *= factor->number;
  return factor->x;
}

void ScoreWalk::move(const Dims& shape, const std::function<Value(Value)>& moved) {
  for (Value* x : {&found_.query, &found_.bias, &found_.keep}) {
    if (*x) *x = moved(*x);
  }
  shape_ = shape;
  is_moved_ = true;
}

bool ScoreWalk::multiply(Value step, Value other) {
  if (stage_ == Stage::kWeights) {
    other = without_broadcast(other);
    // Zero times the NaN of a row that keeps nothing would not be zero.
    return step.is(Op::kMul) && other.is(Op::kCast) && std::isfinite(found_.filler) &&
           zero_where_masked(without_broadcast(other.input(0)));
  }
  const auto number = uniform_number(other);
  if (!number) {
    // A factor for each head or query, as in cosine attention, may as well scale the query.
    if (stage_ != Stage::kScaled || (other.rank() > 0 && other.dim(-1) != 1)) return false;
    found_.query = b_.apply(step.node->op, found_.query, other);
    return true;
  }
  const double factor = step.is(Op::kDiv) ? 1 / *number : *number;
  found_.scale *= factor;
  if (stage_ == Stage::kScaled) return true;
  found_.softcap = factor;
  return factor > 0 && advance_once(Stage::kCapped);
}

bool ScoreWalk::add(Value bias) {
  bias = without_broadcast(bias);
  found_.bias = found_.bias ? found_.bias + bias : bias;
  return advance(Stage::kBiased);
}

bool ScoreWalk::mask(Value condition, bool keeps, Value otherwise) {
  const auto filler = uniform_number(otherwise);
  if (!filler) return false;
  condition = without_broadcast(condition);
  const Value keep = keeps ? condition : ~condition;
  if (stage_ == Stage::kWeights) return *filler == 0 && zero_where_masked(keep);
  if (found_.keep && found_.filler != *filler) return false;
  found_.keep = found_.keep ? found_.keep & keep : keep;
  found_.filler = *filler;
  return advance(Stage::kMasked);
}

bool ScoreWalk::zero(Zeroing which) {
  return std::exchange(found_.zeroing, which) == Zeroing::kNone;
}

}  // namespace tensorferry

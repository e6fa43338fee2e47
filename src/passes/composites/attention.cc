// Attention is a product of queries and keys, a path of steps on the scores, and a product with
// values. Sources transpose and reshape the scores on the way. So the path is found from its end,
// and then walked from its start, with the query and the masks moved as the scores are.
#include "ir/families/attention.h"

#include <cmath>
#include <utility>

#include "ir/axes.h"
#include "ir/numbers.h"
#include "ir/rewriter.h"
#include "passes/composites/algebra.h"
#include "passes/composites/composites.h"
#include "passes/composites/heads.h"

namespace tensorferry {
namespace {

constexpr int kLongestPath = 16;

using UseCount = std::function<int(Value)>;

Value swapped(Builder& b, Value x) { return b.move_axis(x, -1, -2); }

/// PyTorch does so to the weights of a row that keeps no key.
bool zeroes_nan(Value x) {
  return x.is(Op::kSelect) && x.input(0).is(Op::kIsNan) && x.input(0).input(0) == x.input(2) &&
         uniform_number(x.input(1)) == 0.0;
}

/// The values from a matrix product to `x`, each read only by the next. None if there is no such.
Values path_to(Value x, const UseCount& uses, int most_steps, int readers = 1) {
  if (most_steps == 0 || uses(x) != readers || must_stay_as_written(*x.node)) return {};
  Values sources;
  switch (x.node->op) {
    case Op::kMatMul:
      return {x};
    case Op::kReshape:
    case Op::kTranspose:
    case Op::kTanh:
    case Op::kSoftmax:
    case Op::kDiv:
      sources = {x.input(0)};
      break;
    case Op::kAdd:
    case Op::kMul:
      sources = x.node->inputs;
      break;
    case Op::kSelect:
      sources = {x.input(1), x.input(2)};
      break;
    default:
      break;
  }
  for (const Value source : sources) {
    if (Values path = path_to(source, uses, most_steps - 1, zeroes_nan(x) ? 2 : 1); !path.empty()) {
      return chain(path, {x});
    }
  }
  return {};
}

/// Whether a transpose, or the reshape that stands for one, makes the rows of `x` its columns.
bool makes_rows_columns(Value step, Value x) {
  if (step.is(Op::kTranspose)) return step.as<TransposeAttrs>().perm.back() == x.rank() - 2;
  return step.is(Op::kReshape) && step.rank() > 0 && x.dim(-1) == 1 && step.dim(-1) == x.dim(-2);
}

Value without_broadcast(Value x) { return x.is(Op::kBroadcast) ? x.input(0) : x; }

/// What is known of an attention, up to some step of its path.
class ScoreWalk {
 public:
  /// With `is_swapped`, the product has the keys along its rows.
  ScoreWalk(Builder& b, Value product, bool is_swapped)
      : b_(b), batch_(part(product.shape(), 0, product.rank() - 2)), shape_(product.shape()) {
    found_.query = without_scale(product.input(is_swapped ? 1 : 0));
    found_.key = without_scale(product.input(is_swapped ? 0 : 1));
    if (is_swapped) {
      found_.query = swapped(b, found_.query);
      std::swap(shape_[batch_.size()], shape_.back());
    } else {
      found_.key = swapped(b, found_.key);
    }
  }

  // Each of these says whether the step belongs to an attention.

  bool take(Value step, Value scores) {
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

  bool transpose(const Ints& perm) {
    // The axes that choose a key must stay in front.
    const Ints order = axis_range(0, std::ssize(perm));
    const int64_t fixed = std::ranges::mismatch(perm, order).in1 - perm.begin();
    if (fixed == std::ssize(perm)) return true;
    const auto is_batch = [&](int64_t end) {
      return product(part(shape_, 0, end)) == product(batch_);
    };
    if (perm.back() != order.back() || std::ranges::none_of(axis_range(0, fixed + 1), is_batch)) {
      return false;
    }
    move(pick(shape_, perm), [&](Value x) {
      return b_.transpose(b_.reshape(x, left_padded(x.shape(), std::ssize(perm))), perm);
    });
    return true;
  }

  bool reshape(const Dims& shape) {
    if (shape == shape_) return true;
    if (shape.empty() || shape.back() != shape_.back()) return false;
    move(shape, [&](Value x) { return reshaped_alike(b_, x, shape_, shape); });
    return true;
  }

  /// The attention, if the path has ended in weights that `value` can be multiplied with.
  [[nodiscard]] std::optional<Attention> with_value(Value value) const {
    const Dims batch = part(shape_, 0, std::ssize(shape_) - 2);
    if (stage_ != Stage::kWeights || (is_moved_ && (is_stretched_ || batch != batch_))) return {};
    Attention whole = found_;
    whole.value = value;
    return whole;
  }

 private:
  /// The steps come in this order, and only the softmax must be there.
  enum class Stage { kScaled, kTanh, kCapped, kBiased, kMasked, kWeights };

  bool advance(Stage next) {
    const bool fits = stage_ <= next && (stage_ == Stage::kTanh) == (next == Stage::kCapped);
    stage_ = next;
    return fits;
  }

  bool advance_once(Stage next) { return stage_ != next && advance(next); }

  Value without_scale(Value x) {
    if (must_stay_as_written(*x.node)) return x;
    const auto factor = with_number(x, Op::kMul);
    if (!factor || factor->x.shape() != x.shape()) return x;
    found_.scale *= factor->number;
    return factor->x;
  }

  void move(const Dims& shape, const std::function<Value(Value)>& moved) {
    for (Value* x : {&found_.query, &found_.bias, &found_.keep}) {
      if (*x) *x = moved(*x);
    }
    shape_ = shape;
    is_moved_ = true;
  }

  bool multiply(Value step, Value other) {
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

  bool add(Value bias) {
    bias = without_broadcast(bias);
    found_.bias = found_.bias ? found_.bias + bias : bias;
    return advance(Stage::kBiased);
  }

  bool mask(Value condition, bool keeps, Value otherwise) {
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

  bool zero_where_masked(Value keep) { return keep == found_.keep && zero(Zeroing::kMasked); }

  bool zero(Zeroing which) { return std::exchange(found_.zeroing, which) == Zeroing::kNone; }

  Builder& b_;
  Dims batch_;  // Of the first product.
  Dims shape_;  // Of the scores, with the keys last.
  /// Its operands have the axes of the scores, not yet those of the op.
  Attention found_;
  Stage stage_ = Stage::kScaled;
  bool is_moved_ = false;
  bool is_stretched_ = false;
};

/// The move of a step, if the last two axes of its operand or of its result are exchanged.
bool take_swapped(ScoreWalk& walk, Value step, bool is_operand) {
  Dims shape = step.shape();
  if (!is_operand) std::swap(shape[step.rank() - 2], shape.back());
  if (step.is(Op::kReshape)) return walk.reshape(shape);
  Ints swap = axis_range(0, step.rank());
  std::swap(swap[step.rank() - 2], swap.back());
  const Ints& perm = step.as<TransposeAttrs>().perm;
  return walk.transpose(is_operand ? pick(swap, perm) : pick(perm, swap));
}

/// `side` is the operand of the product `y` that holds the weights.
std::optional<Attention> attention_in(Builder& b, Value y, size_t side, const UseCount& uses) {
  Values path = path_to(y.input(side), uses, kLongestPath);
  const auto is_softmax = [](Value step) { return step.is(Op::kSoftmax); };
  if (std::ranges::none_of(path, is_softmax)) return std::nullopt;
  const Value last = path.back();
  if (side == 1) {
    if (!last.is(Op::kTranspose) && !last.is(Op::kReshape)) return std::nullopt;
    if (last.is(Op::kReshape) && last.dim(-1) != 1) return std::nullopt;
    path.pop_back();
  }
  const bool is_swapped = makes_rows_columns(path[1], path[0]);
  ScoreWalk walk(b, path[0], is_swapped);
  if (is_swapped && !take_swapped(walk, path[1], true)) return std::nullopt;
  for (size_t i = is_swapped ? 2 : 1; i < path.size(); ++i) {
    if (!walk.take(path[i], path[i - 1])) return std::nullopt;
  }
  if (side == 1 && !take_swapped(walk, last, false)) return std::nullopt;
  return walk.with_value(side == 0 ? y.input(1) : swapped(b, y.input(0)));
}

class AttentionRaiser : public Rewriter {
 public:
  AttentionRaiser(const Graph& graph, const IsWanted& is_wanted)
      : Rewriter(graph), is_wanted_(is_wanted) {}

 private:
  Values rewrite(const Node& node, const Node& /*old*/) override {
    if (node.op != Op::kMatMul || must_stay_as_written(node)) return {};
    for (const size_t side : {0, 1}) {
      const auto found = attention_in(b, {&node}, side, [this](Value x) { return uses(x); });
      if (!found) continue;
      Dims shape = node.type().shape;
      if (side == 1) std::swap(shape.end()[-2], shape.back());
      const Value y = attend_in_heads(b, *found, shape, is_wanted_);
      if (y) return {side == 1 ? swapped(b, y) : y};
    }
    return {};
  }

  const IsWanted& is_wanted_;
};

}  // namespace

Graph raise_attention(Graph graph, const IsWanted& is_wanted) {
  bool has_batched_product = false;
  for_each_node(graph.main, [&](const Node& node) {
    has_batched_product |= node.op == Op::kMatMul && node.input(1).rank() > 2;
  });
  if (!has_batched_product || !uses_op(graph.main, Op::kSoftmax)) return graph;
  return AttentionRaiser(graph, is_wanted).run();
}

}  // namespace tensorferry

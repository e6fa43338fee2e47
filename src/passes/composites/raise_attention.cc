// Attention is a product of queries and keys, a path of steps on the scores, and a product with
// values. Sources transpose and reshape the scores on the way. So the path is found from its end,
// and then walked from its start, with the query and the masks moved as the scores are.
#include <algorithm>

#include "ir/axes.h"
#include "ir/rewriter.h"
#include "passes/composites/algebra.h"
#include "passes/composites/composites.h"
#include "passes/composites/heads.h"
#include "passes/composites/score_walk.h"

namespace tensorferry {
namespace {

constexpr int kLongestPath = 16;

using UseCount = std::function<int(Value)>;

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

template <typename T>
std::vector<T> with_last(const std::vector<T>& items, int64_t place) {
  return pick(items, chain(other_axes({place}, std::ssize(items)), {place}));
}

/// Whether `split` is the matrices `shape`, with their rows along `axis`.
bool has_rows_along(const Dims& split, int64_t axis, const Dims& shape) {
  return split[axis] == shape.end()[-2] &&
         product(part(split, axis + 1, std::ssize(split))) == shape.back();
}

/// A product may have the keys along its rows. A transpose, perhaps after a reshape, then moves
/// them to the end. This takes those steps off the path.
std::optional<ScoreWalk> walk_from_swapped(Builder& b, Values& path) {
  const Value product = path.front();
  const size_t place = path[1].is(Op::kReshape) ? 2 : 1;
  const Dims& split = path[place - 1].shape();
  ScoreWalk walk(b, product, true);
  if (path[place].is(Op::kTranspose)) {
    const Ints& perm = path[place].as<TransposeAttrs>().perm;
    const Ints order = with_last(axis_range(0, std::ssize(perm)), perm.back());
    if (!has_rows_along(split, perm.back(), product.shape()) || !walk.reshape(pick(split, order)) ||
        !walk.transpose(pick(inverse_permutation(order), perm))) {
      return std::nullopt;
    }
    path.erase(path.begin(), path.begin() + place);
    return walk;
  }
  // For one query, the reshape alone does it.
  if (place == 1 || product.dim(-1) != 1 || !walk.reshape(split)) return std::nullopt;
  path.erase(path.begin());
  return walk;
}

/// The reverse of that: these last steps of the path move the keys to the rows of `weights`.
bool walk_to_swapped(ScoreWalk& walk, Value weights) {
  const Value moved = without_reshape(weights);
  if (moved.is(Op::kTranspose)) {
    const Ints& perm = moved.as<TransposeAttrs>().perm;
    const int64_t axis = inverse_permutation(perm).back();
    if (!has_rows_along(moved.shape(), axis, weights.shape()) ||
        !walk.transpose(with_last(perm, axis))) {
      return false;
    }
  } else if (weights.dim(-1) != 1 || !weights.is(Op::kReshape)) {
    return false;
  }
  return walk.reshape(with_last(weights.shape(), weights.rank() - 2));
}

/// `side` is the operand of the product `y` that holds the weights.
std::optional<Attention> attention_in(Builder& b, Value y, size_t side, const UseCount& uses) {
  Values path = path_to(y.input(side), uses, kLongestPath);
  if (std::ranges::none_of(path, [](Value step) { return step.is(Op::kSoftmax); })) {
    return std::nullopt;
  }
  std::optional<ScoreWalk> walk = walk_from_swapped(b, path);
  if (!walk) walk.emplace(b, path.front(), false);
  for (const Op move : {Op::kReshape, Op::kTranspose}) {
    if (side == 1 && path.back().is(move)) path.pop_back();
  }
  for (size_t i = 1; i < path.size(); ++i) {
    if (!walk->take(path[i], path[i - 1])) return std::nullopt;
  }
  if (side == 0) return walk->with_value(y.input(1));
  if (!walk_to_swapped(*walk, y.input(1))) return std::nullopt;
  return walk->with_value(b.move_axis(y.input(0), -1, -2));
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
      if (side == 1) shape = with_last(shape, std::ssize(shape) - 2);
      const Value y = attend_in_heads(b, *found, shape, is_wanted_);
      if (y) return {side == 1 ? b.move_axis(y, -1, -2) : y};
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

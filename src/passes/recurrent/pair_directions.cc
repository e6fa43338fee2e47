#include "ir/families/recurrent.h"
#include "ir/rewriter.h"
#include "passes/passes.h"

namespace tensorferry {
namespace {

/// How far back the operands of the later layer are followed, to build them early.
constexpr int kMostPairingLevels = 8;

bool are_opposites(const Node& first, const Node& second) {
  const Recurrent x = Recurrent::of(first);
  const Recurrent y = Recurrent::of(second);
  return x.op == y.op && x.direction != y.direction && x.x == y.x && !x.lengths && !y.lengths &&
         x.bias.shape() == y.bias.shape() && x.activations == y.activations &&
         x.resets_product == y.resets_product;
}

class DirectionPairer : public Rewriter {
 public:
  explicit DirectionPairer(const Graph& graph) : Rewriter(graph) { find_pairs(graph.main); }

 private:
  void find_pairs(const Region& region) {
    std::vector<const Node*> single;
    for (const Node* node : region.nodes) {
      for (const Region& inner : node->regions) find_pairs(inner);
      if (!node->is(Trait::kRecurrent) || Recurrent::of(*node).direction == Direction::kBoth)
        continue;
      const auto first = std::ranges::find_if(
          single, [&](const Node* other) { return are_opposites(*other, *node); });
      if (first == single.end()) {
        single.push_back(node);
      } else {
        later_layers_[*first] = node;
        single.erase(first);
      }
    }
  }

  Values rewrite(const Node& node, const Node& old) override {
    if (const auto done = finished_.find(&old); done != finished_.end()) return done->second;
    const auto later = later_layers_.find(&old);
    if (later == later_layers_.end()) return {};
    Node other{.op = node.op, .attrs = later->second->attrs};
    for (const Value input : later->second->inputs) {
      other.inputs.push_back(built_early(input, node.input(0).shape(), kMostPairingLevels));
      if (!other.inputs.back()) return {};
    }
    const bool is_forward = Recurrent::of(node).direction == Direction::kForward;
    const Values both = is_forward ? joined(node, other) : joined(other, node);
    finished_[later->second] = share_of(both, is_forward ? 1 : 0);
    return share_of(both, is_forward ? 0 : 1);
  }

  /// Null unless it is a few plain steps from what is built, with no sizes but the `known` ones.
  Value built_early(Value old, const Dims& known, int levels) {
    if (const Value built = replacement(old)) return built;
    const auto is_known = [&](Dim size) { return std::ranges::count(known, size) > 0; };
    const Node& node = *old.node;
    if (levels == 0 || node.types.size() != 1 || !node.regions.empty() || node.op == Op::kRandom ||
        !std::ranges::all_of(node.attrs.symbolic_dims(), is_known)) {
      return {};
    }
    Values inputs;
    for (const Value input : node.inputs) {
      inputs.push_back(built_early(input, known, levels - 1));
      if (!inputs.back()) return {};
    }
    return b.make(node.op, inputs, node.attrs);
  }

  Values joined(const Node& forward, const Node& backward) {
    Node both = forward;
    for (size_t i = 1; i < both.inputs.size(); ++i) {
      const Value x = forward.input(i);
      const Value y = backward.input(i);
      if (x.rank() == 0 && y.rank() == 0) continue;
      const Dims shape = x.rank() == 0 ? y.shape() : x.shape();
      both.inputs[i] = b.concat({b.broadcast_to(x, shape), b.broadcast_to(y, shape)}, 0);
    }
    Recurrent layer = Recurrent::of(both);
    layer.direction = Direction::kBoth;
    return layer.build(b);
  }

  Values share_of(Values results, int64_t direction) {
    for (Value& result : results) result = b.slice_axis(result, -3, direction, 1);
    return results;
  }

  std::unordered_map<const Node*, const Node*> later_layers_;
  std::unordered_map<const Node*, Values> finished_;
};

}  // namespace

Graph pair_directions(const Graph& graph) { return DirectionPairer(graph).run(); }

}  // namespace tensorferry

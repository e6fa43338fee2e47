// A loop that slices a variable into parts, and joins their successors again, can carry the parts.
// A cache of keys and values for all layers is such a variable, and each turn would copy it twice
// for each level at which it is stacked.
#include "ir/axes.h"
#include "ir/rewriter.h"
#include "passes/passes.h"

namespace tensorferry {
namespace {

/// A value at the start of a turn and at its end.
struct StatePart {
  Value current;
  Value next;
  /// The slices or the reshape of `current`, from whose successors `next` is made. None in a leaf.
  std::vector<StatePart> parts;

  void add_leaves(std::vector<const StatePart*>& leaves) const {
    if (parts.empty()) leaves.push_back(this);
    for (const StatePart& each : parts) each.add_leaves(leaves);
  }
};

class StateSplitter : public Rewriter {
 public:
  explicit StateSplitter(const Graph& graph) : Rewriter(graph) {
    for_each_node(graph.main, [&](const Node& node) {
      for (const Value input : node.inputs) readers_[input].push_back({&node});
      for (const Region& region : node.regions) {
        for (const Value result : region.results) readers_[result].push_back({&node});
      }
      if (node.op == Op::kWhile) find_stacks(node);
    });
  }

  [[nodiscard]] bool has_work() const { return has_work_; }

 private:
  static constexpr int kMostLevels = 6;

  void find_stacks(const Node& loop) {
    const Region& body = loop.regions[0];
    for (const Value result : loop.results()) {
      const Value param = body.params[result.index];
      const Value next = body.results[result.index + 1];
      // A parameter whose sizes change defines symbols, so it must stay.
      if (!next.is(Op::kConcat) || param.type() != loop.input(result.index + 1).type()) continue;
      StatePart stack = parts_of(param, next, kMostLevels);
      if (stack.parts.empty()) continue;
      has_work_ = true;
      for (const StatePart* leaf : leaves_of(stacks_[param] = std::move(stack))) {
        is_leaf_[leaf->current] = true;
      }
    }
  }

  [[nodiscard]] StatePart parts_of(Value current, Value next, int levels) const {
    StatePart whole{current, next};
    const Values readers = readers_.get(current);
    if (levels == 0 || (!next.is(Op::kConcat) && !next.is(Op::kReshape)) ||
        readers.size() != next.node->inputs.size()) {
      return whole;
    }
    Dim offset = 0;
    for (const Value successor : next.node->inputs) {
      const auto reader = std::ranges::find_if(readers, [&](Value each) {
        if (!each.is(next.is(Op::kConcat) ? Op::kSlice : Op::kReshape)) return false;
        return each.shape() == successor.shape() &&
               (each.is(Op::kReshape) || starts_at(each, next, offset));
      });
      if (reader == readers.end()) return {current, next};
      whole.parts.push_back(parts_of(*reader, successor, levels - 1));
      if (next.is(Op::kConcat)) offset = offset + successor.dim(next.as<AxisAttrs>().axis);
    }
    return whole;
  }

  static bool starts_at(Value slice, Value joined, Dim offset) {
    const int64_t axis = joined.as<AxisAttrs>().axis;
    return slice.as<SliceAttrs>().start[axis] == offset && slice.as<SliceAttrs>().step[axis] == 1;
  }

  static std::vector<const StatePart*> leaves_of(const StatePart& stack) {
    std::vector<const StatePart*> leaves;
    stack.add_leaves(leaves);
    return leaves;
  }

  Values rewrite(const Node& node, const Node& old) override {
    if (node.op == Op::kWhile) return with_parts(node, old);
    if (!is_leaf_.get({&old})) return {};
    // A parameter, which the loop takes over once its body is whole.
    return b.region(node.types, [](const Values& params) { return params; }).params;
  }

  Values with_parts(const Node& loop, const Node& old) {
    const Region& body = loop.regions[0];
    Node split{.op = loop.op, .inputs = {loop.input(0)}, .attrs = loop.attrs};
    Region turn{.nodes = body.nodes, .results = {body.results.front()}};
    for (size_t i = 0; i < body.params.size(); ++i) {
      const StatePart* stack = stacks_.find(old.regions[0].params[i]);
      if (stack == nullptr) {
        split.inputs.push_back(loop.input(i + 1));
        split.types.push_back(loop.types[i]);
        turn.params.push_back(body.params[i]);
        turn.results.push_back(body.results[i + 1]);
        continue;
      }
      take_apart(loop.input(i + 1), *stack, split.inputs);
      for (const StatePart* leaf : leaves_of(*stack)) {
        split.types.push_back(leaf->current.type());
        turn.params.push_back(replacement(leaf->current));
        turn.results.push_back(replacement(leaf->next));
      }
    }
    split.regions = {std::move(turn)};
    const Values last = b.append(std::move(split));
    auto unused = last.cbegin();
    Values results;
    for (const Value param : old.regions[0].params) {
      const StatePart* stack = stacks_.find(param);
      results.push_back(stack != nullptr ? put_together(*stack, unused) : *unused++);
    }
    return results;
  }

  void take_apart(Value x, const StatePart& whole, Values& leaves) {
    if (whole.parts.empty()) leaves.push_back(x);
    for (const StatePart& each : whole.parts) {
      take_apart(b.make(each.current.node->op, {x}, each.current.attrs()), each, leaves);
    }
  }

  Value put_together(const StatePart& whole, Values::const_iterator& leaves) {
    if (whole.parts.empty()) return *leaves++;
    Values parts;
    for (const StatePart& each : whole.parts) parts.push_back(put_together(each, leaves));
    return b.make(whole.next.node->op, parts, whole.next.attrs());
  }

  // By old value.
  ValueMap<Values> readers_;
  ValueMap<StatePart> stacks_;
  ValueMap<bool> is_leaf_;
  bool has_work_ = false;
};

}  // namespace

Graph split_loop_state(Graph graph) {
  StateSplitter splitter(graph);
  if (!splitter.has_work()) return graph;
  return splitter.run();
}

}  // namespace tensorferry

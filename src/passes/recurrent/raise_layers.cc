// A loop goes only if every one of its results can be had without it.
#include "ir/axes.h"
#include "ir/numbers.h"
#include "ir/rewriter.h"
#include "passes/passes.h"
#include "passes/recurrent/sequences.h"

namespace tensorferry {
namespace {

/// Which symbols are defined ahead of which loop. Loops are numbered in order, so a symbol is known
/// to a run of them: from its first mention to the end of that region.
class OuterSymbols {
 public:
  explicit OuterSymbols(const Region& main) { walk(main); }

  [[nodiscard]] SymbolTest ahead_of(const Node& loop) const {
    return [this, number = numbers_.at(&loop)](const Atom* symbol) {
      const auto [first, end] = runs_.equal_range(symbol);
      return std::any_of(first, end, [&](const auto& entry) {
        return entry.second.first <= number && number < entry.second.end;
      });
    };
  }

 private:
  struct Run {
    size_t first = 0;
    size_t end = 0;
  };

  void walk(const Region& region) {
    std::vector<std::pair<const Atom*, size_t>> begun;
    const auto note = [&](const Dims& sizes) {
      for (const Dim size : sizes) {
        for (const Atom* symbol : size.symbols()) {
          if (known_.insert(symbol).second) begun.emplace_back(symbol, numbers_.size());
        }
      }
    };
    for (const Value param : region.params) note(param.shape());
    for (const Node* node : region.nodes) {
      if (node->op == Op::kWhile) numbers_.emplace(node, numbers_.size());
      for (const Region& inner : node->regions) walk(inner);
      note(node->attrs.symbolic_dims());
      for (const Type& type : node->types) note(type.shape);
    }
    for (const auto& [symbol, first] : begun) {
      known_.erase(symbol);
      runs_.emplace(symbol, Run{first, numbers_.size()});
    }
  }

  std::unordered_map<const Node*, size_t> numbers_;
  std::unordered_multimap<const Atom*, Run> runs_;
  std::unordered_set<const Atom*> known_;
};

bool replaces_a_row(Value x) {
  return x.is(Op::kScatterNd) && x.input(1).shape() == Dims{1} &&
         x.as<ScatterAttrs>().combine == Combine::kReplace;
}

/// `buffer` as the first turn finds it: a variable, perhaps widened once to fit the rows.
Value empty_buffer(CountedLoop& loop, Value variable, Value buffer) {
  if (buffer == variable) return loop.initial(variable);
  require(buffer.is(Op::kPad) && without_hints(buffer.input(0)) == variable &&
              loop.later_on(buffer.shape()) == loop.later_on(variable.shape()),
          "a buffer changes in other ways too");
  Builder& b = loop.builder();
  const Value filler = loop.hoist(buffer.input(1));
  const Value initial = loop.initial(variable);
  require(initial.size() == 0, "a buffer with content is widened");
  return b.broadcast_to(filler, loop.steady(buffer.shape()));
}

/// A buffer of which each turn replaces the next row, or the one before.
Value filled_buffer(CountedLoop& loop, Sequences& sequences, Value initial, Value write) {
  Builder& b = loop.builder();
  const bool goes_down = loop.counts_down(write.input(1));
  const auto first = goes_down ? 0 : loop.counts_from(write.input(1));
  require(first.has_value(), "rows are not written in order");
  const auto old_rows = [&](Dim start, Dim count) {
    const Dims shape = chain({count}, part(initial.shape(), 1, initial.rank()));
    return is_all_zeros(initial) ? b.full(initial.dtype(), shape, 0)
                                 : b.slice_axis(initial, 0, start, count);
  };
  const Dim end = loop.turns() + *first;
  const Value written = sequences.in_each_turn(write.input(2));
  return b.concat({old_rows(0, *first), goes_down ? b.reverse(written, {0}) : written,
                   old_rows(end, initial.dim(0) - end)},
                  0);
}

Value final_value(CountedLoop& loop, Sequences& sequences, Value variable) {
  Builder& b = loop.builder();
  const Value initial = loop.initial(variable);
  const Value next = loop.next(variable);
  if (const auto first = loop.counts_from(variable)) {
    return b.full(variable.dtype(), variable.shape(), loop.turns() + *first);
  }
  if (replaces_a_row(next)) {
    return filled_buffer(loop, sequences,
                         empty_buffer(loop, variable, without_hints(next.input(0))), next);
  }
  if (next.is(Op::kConcat) && next.as<AxisAttrs>().axis == 0 && next.node->inputs.size() == 2 &&
      without_hints(next.input(0)) == variable) {
    const Value added = sequences.in_each_turn(next.input(1));
    return b.concat({initial, b.reshape_axes(added, 0, 2, {added.dim(0) * added.dim(1)})}, 0);
  }
  return sequences.in_last_turn(next, initial);
}

/// JAX takes a layer's last output from among all of them, which then must all be kept.
Values as_final_state(const Node& slice) {
  const bool is_reversed = slice.input(0).is(Op::kReverse);
  if (is_reversed && slice.input(0).as<AxesAttrs>().axes != Ints{0}) return {};
  const Value steps = is_reversed ? slice.input(0).input(0) : slice.input(0);
  if (!steps.is(Op::kReshape) || !steps.input(0).is(Trait::kRecurrent) ||
      steps.input(0).index != 0) {
    return {};
  }
  const Recurrent layer = Recurrent::of(*steps.input(0).node);
  const Value state{steps.input(0).node, 1};
  const Dim count = layer.x.dim(0);
  const bool is_last =
      !layer.lengths && always_lt(0, count) &&
      layer.direction == (is_reversed ? Direction::kBackward : Direction::kForward) &&
      steps.shape() == chain({count}, part(state.shape(), 1, 3)) && slice.type() == state.type() &&
      slice.as<SliceAttrs>().start[0] == count - 1;
  return is_last ? Values{state} : Values();
}

class LayerRaiser : public Rewriter {
 public:
  explicit LayerRaiser(const Graph& graph) : Rewriter(graph), outer_symbols_(graph.main) {}

 private:
  Values rewrite(const Node& node, const Node& old) override {
    if (node.op == Op::kSlice) return as_final_state(node);
    if (node.op != Op::kWhile) return {};
    try {
      CountedLoop loop(b, node, outer_symbols_.ahead_of(old));
      std::vector<Cell> cells = find_cells(loop);
      if (cells.empty()) return {};
      Sequences sequences(loop, std::move(cells));
      Values results;
      for (const Value variable : loop.body().params) {
        results.push_back(final_value(loop, sequences, variable));
      }
      return results;
    } catch (const Refusal&) {
      return {};
    }
  }

  OuterSymbols outer_symbols_;
};

}  // namespace

Graph raise_recurrent_layers(const Graph& graph) { return LayerRaiser(graph).run(); }

}  // namespace tensorferry

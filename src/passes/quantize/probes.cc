#include "passes/quantize/probes.h"

#include "ir/rewriter.h"

namespace tensorferry::quantizer {
namespace {

Port port_for(std::string_view kind, size_t index) {
  return {fmt::format("{}{}/{}", kProbePrefix, kind, index)};
}

class Observer : public Rewriter {
 public:
  Observer(const Graph& graph, const Placement& placement)
      : Rewriter(graph), last_(graph.outputs.back()), placement_(placement) {}

 private:
  Values rewrite(const Node& /*node*/, const Node& /*old*/) override { return {}; }

  Value rewrite_output(const Port& port, Value result, Value /*old*/) override {
    if (&port != &last_) return result;
    for (size_t i = 0; i < placement_.activations.size(); ++i) {
      b.add_output(port_for("activation", i), replacement(placement_.activations[i].observed));
    }
    for (size_t i = 0; i < placement_.layers.size(); ++i) {
      b.add_output(port_for("layer", i), replacement(placement_.layers[i].node->input(0)));
    }
    return result;
  }

  const Port& last_;
  const Placement& placement_;
};

class Simulator : public Rewriter {
 public:
  Simulator(const Graph& graph, const Placement& placement)
      : Rewriter(graph), placement_(placement) {}

 private:
  Value rewrite_input(Value input, Value old) override { return perhaps_rounded(input, old); }

  Values rewrite(const Node& node, const Node& old) override {
    if (b.depth() > 0 || old.types.empty()) return {};
    const Values olds = old.results();
    if (std::ranges::none_of(olds, [&](Value x) { return is_observed(x); })) return {};
    Values results =
        node.regions.empty() ? b.make_all(node.op, node.inputs, node.attrs) : b.append(node);
    for (const Value x : olds) results[x.index] = perhaps_rounded(results[x.index], x);
    return results;
  }

  [[nodiscard]] bool is_observed(Value old) const {
    const int index = placement_.activation_of(old);
    return index != kNoIndex && placement_.activations[index].observed == old;
  }

  Value perhaps_rounded(Value x, Value old) {
    if (!is_observed(old)) return x;
    if (!rounds_) {
      rounds_ = b.add_input({std::string(kProbePrefix) + "rounds"},
                            {DType::kBool, {std::ssize(placement_.activations)}});
    }
    const int index = placement_.activation_of(old);
    const Dims shape = placement_.group_of(old) == kNoIndex ? Dims{3} : Dims{3, old.dim(-1)};
    const Value grid = b.add_input(port_for("grid", index), {DType::kF32, shape});
    const auto rounded = [&] {
      const Value step = b.take(grid, 0, 0);
      const Value limited = b.min(b.max(x, b.take(grid, 0, 1)), b.take(grid, 0, 2));
      return Values{b.apply(Op::kRound, limited / step) * step};
    };
    return b.if_else(b.take(rounds_, 0, index), rounded, [&] { return Values{x}; }).front();
  }

  const Placement& placement_;
  Value rounds_;
};

}  // namespace

Graph observer(const Graph& graph, const Placement& placement) {
  return Observer(graph, placement).run();
}

Graph simulator(const Graph& graph, const Placement& placement) {
  return Simulator(graph, placement).run();
}

Graph weight_holder(const Graph& graph, const Placement& placement) {
  Builder b(graph.symbols);
  for (size_t i = 0; i < placement.layers.size(); ++i) {
    b.set_origin(placement.layers[i].node->origin);
    b.add_output(port_for("weights", i), b.constant(placement.layers[i].weights()));
  }
  return b.finish();
}

}  // namespace tensorferry::quantizer

#include "ir/rewriter.h"

#include "ir/uses.h"

namespace tensorferry {

Rewriter::Rewriter(const Graph& source)
    : b(source.symbols), source_(source), old_uses_(count_uses(source.main)) {}

Graph Rewriter::run() {
  Graph graph = run_despite_refusals();
  obstacles_.throw_if_any();
  return graph;
}

Graph Rewriter::run_despite_refusals() {
  Values params;
  for (size_t i = 0; i < source_.inputs.size(); ++i) {
    const Port& port = source_.inputs[i];
    const Value old = source_.main.params[i];
    b.set_origin(old.node->origin);
    params.push_back(b.add_input(port, {input_dtype(port, old), old.shape()}));
  }
  for (size_t i = 0; i < params.size(); ++i) {
    b.set_origin(params[i].node->origin);
    params[i] = rewrite_input(params[i], source_.main.params[i]);
  }
  const Values results = copy_region(source_.main, params);
  for (size_t i = 0; i < results.size(); ++i) {
    const Port& port = source_.outputs[i];
    b.add_output(port, rewrite_output(port, results[i], source_.main.results[i]));
  }
  return b.finish();
}

int Rewriter::uses(Value value) const { return new_uses_.get(value, 1); }

Value Rewriter::replacement(Value old) const { return replacements_.get(old); }

Values Rewriter::copy_region(const Region& region, const Values& params) {
  for (size_t i = 0; i < params.size(); ++i) replacements_[region.params[i]] = params[i];
  for (const Node* old : region.nodes) {
    b.set_origin(old->origin);
    const Values results = copy_node(*old);
    for (Value was{old}; was.index < std::ssize(old->types); ++was.index) {
      Value now = results.at(was.index);
      // An equal size can come out in another spelling; consumers were typed with the old one.
      if (now.shape() != was.shape()) now = b.assume(now, was.shape());
      replacements_[was] = now;
      new_uses_[now] += old_uses_.get(was);
    }
  }
  Values results;
  for (const Value result : region.results) results.push_back(replacements_.at(result));
  return results;
}

Values Rewriter::copy_node(const Node& old) {
  Node node{.op = old.op,
            .inputs = old.inputs,
            .attrs = old.attrs,
            .types = old.types,
            .origin = old.origin};
  for (Value& input : node.inputs) input = replacements_.at(input);
  for (const Region& region : old.regions) {
    Types types;
    for (const Value param : region.params) types.push_back(param.type());
    node.regions.push_back(
        b.region(types, [&](const Values& params) { return copy_region(region, params); }));
  }
  try {
    if (Values results = rewrite(node, old); !results.empty()) return results;
    if (node.regions.empty()) return b.make_all(node.op, node.inputs, node.attrs);
  } catch (const Refusal& refusal) {
    obstacles_.add(old.origin->op, old.origin->name, refusal);
  }
  return b.append(std::move(node));
}

}  // namespace tensorferry

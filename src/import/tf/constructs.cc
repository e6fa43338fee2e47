// A loop is all that lies between its Enters and its Exits. A condition is found from its Merges:
// each node has guards, the outputs of Switches that must be live for it to run.
#include "import/tf/constructs.h"

#include <algorithm>
#include <set>

#include "import/tf/edge.h"
#include "ir/axes.h"

namespace tensorferry::tf {
namespace {

using Nodes = std::vector<const NodeDef*>;
using NodeSet = std::unordered_set<const NodeDef*>;

/// The tensor that a Switch tests, and the number of one of its outputs.
using Guard = std::pair<std::string, int64_t>;
using Guards = std::set<Guard>;

bool is_data(const std::string& edge) { return !edge.starts_with('^'); }

bool has_operands(const NodeDef& node, int64_t count) {
  return std::ranges::count_if(node.inputs, is_data) == count &&
         std::ranges::is_partitioned(node.inputs, is_data);
}

bool is_switch(const NodeDef& node) {
  return (is_op(node, "Switch") || node.op == "_SwitchN") && has_operands(node, 2);
}

std::optional<int64_t> branch_under(const Guards& guards, const std::string& tested) {
  const auto found = guards.lower_bound({tested, 0});
  if (found == guards.end() || found->first != tested) return std::nullopt;
  return found->second;
}

class Finder {
 public:
  explicit Finder(const Producer& producer) : producer_(producer) {}

  Constructs run(const Edges& fetches) {
    const Nodes nodes = needed_nodes(fetches);
    find_loops(nodes);
    for (const NodeDef* node : sorted(nodes, [&](const NodeDef& at) { return sources(at); })) {
      find_guards(*node);
    }
    for (const NodeDef* node : nodes) {
      if (tested_by_.contains(node)) add_condition(*node);
    }
    return std::move(constructs_);
  }

 private:
  using Dependencies = std::function<Edges(const NodeDef&)>;

  /// `roots` and all that they depend on, each after its dependencies.
  [[nodiscard]] Nodes sorted(const Nodes& roots, const Dependencies& dependencies) const {
    Nodes order;
    NodeSet seen;
    std::vector<std::pair<const NodeDef*, Edges>> stack;
    const auto visit = [&](const NodeDef* node) {
      if (node != nullptr && seen.insert(node).second)
        stack.emplace_back(node, dependencies(*node));
    };
    for (const NodeDef* root : roots) {
      visit(root);
      while (!stack.empty()) {
        auto& [node, pending] = stack.back();
        if (pending.empty()) {
          order.push_back(node);
          stack.pop_back();
          continue;
        }
        const NodeDef* next = producer_(pending.back());
        pending.pop_back();
        visit(next);
      }
    }
    return order;
  }

  [[nodiscard]] bool is_back_edge(const std::string& edge) const {
    const NodeDef* source = producer_(edge);
    return is_data(edge) && source != nullptr && is_op(*source, "NextIteration");
  }

  [[nodiscard]] Edges forward_inputs(const NodeDef& node) const {
    Edges inputs = node.inputs;
    std::erase_if(inputs, [&](const std::string& edge) { return is_back_edge(edge); });
    return inputs;
  }

  [[nodiscard]] Nodes needed_nodes(const Edges& fetches) const {
    Nodes roots;
    for (const std::string& edge : fetches) roots.push_back(producer_(edge));
    return sorted(sorted(roots, &NodeDef::inputs),
                  [&](const NodeDef& node) { return forward_inputs(node); });
  }

  [[nodiscard]] std::string without_identities(std::string edge) const {
    NodeSet seen;
    for (const NodeDef* node = producer_(edge);
         node && is_op(*node, "Identity") && has_operands(*node, 1) && seen.insert(node).second;
         node = producer_(edge)) {
      edge = node->inputs.front();
    }
    return edge;
  }

  /// Adds what lies before `edges` to the construct, as far as it is inside. Returns those nodes.
  Nodes gather(Construct& construct, const Edges& edges, const Dependencies& dependencies,
               const std::function<bool(const NodeDef&)>& is_inside) const {
    const auto keep_inside = [&](const Edges& all) {
      Edges inside;
      for (const std::string& edge : all) {
        const NodeDef* source = producer_(edge);
        (source != nullptr && is_inside(*source) ? inside : construct.inputs).push_back(edge);
      }
      return inside;
    };
    Nodes roots;
    for (const std::string& edge : keep_inside(edges)) roots.push_back(producer_(edge));
    Nodes found = sorted(roots, [&](const NodeDef& at) { return keep_inside(dependencies(at)); });
    construct.members.insert(found.begin(), found.end());
    return found;
  }

  // Loops.

  /// The LoopCond that a Switch tests, or null.
  [[nodiscard]] const NodeDef* loop_condition_of(const NodeDef* node) const {
    if (node == nullptr || !is_switch(*node)) return nullptr;
    const NodeDef* tested = producer_(without_identities(node->inputs[1]));
    return tested != nullptr && tested->op == "LoopCond" ? tested : nullptr;
  }

  void find_loops(const Nodes& nodes) {
    std::unordered_map<const NodeDef*, std::shared_ptr<Construct>> loops;
    for (const NodeDef* node : nodes) {
      int depth = 0;
      for (const std::string& edge : forward_inputs(*node)) {
        depth = std::max(depth, depths_[producer_(edge)]);
      }
      depths_[node] = depth + (is_op(*node, "Enter") ? 1 : 0) - (is_op(*node, "Exit") ? 1 : 0);
      if (!is_op(*node, "Exit") || !has_operands(*node, 1)) continue;
      const NodeDef* gate = producer_(without_identities(node->inputs[0]));
      const NodeDef* condition = loop_condition_of(gate);
      if (condition == nullptr) continue;
      auto& loop = loops[condition];
      if (!loop) loop = std::make_shared<Construct>();
      loop->loop_condition = condition;
      loop->selector = gate->inputs[1];
      loop->ends.push_back(node);
      constructs_[node] = loop;
    }
    for (const auto& [condition, loop] : loops) complete_loop(*loop);
  }

  void complete_loop(Construct& loop) {
    const int depth = depths_[loop.loop_condition];
    Edges outgoing;
    for (const NodeDef* exit : loop.ends) outgoing = chain(std::move(outgoing), exit->inputs);
    const auto is_inside = [&](const NodeDef& node) { return depths_[&node] >= depth; };
    for (const NodeDef* node : gather(loop, outgoing, &NodeDef::inputs, is_inside)) {
      if (loop_condition_of(node) == loop.loop_condition) loop.gates.insert(node);
      if (!is_op(*node, "Merge") || depths_[node] != depth || !has_operands(*node, 2)) continue;
      const bool comes_first = is_back_edge(node->inputs[0]);
      if (comes_first == is_back_edge(node->inputs[1])) continue;
      loop.variables.push_back(node);
      loop.first_values.push_back(node->inputs[comes_first ? 1 : 0]);
      loop.next_values.push_back(node->inputs[comes_first ? 0 : 1]);
    }
  }

  // Conditions. They see a loop as one node from outside, and nothing around it from inside.

  [[nodiscard]] const Construct* loop_ended_by(const NodeDef& node) const {
    const auto found = constructs_.find(&node);
    return found != constructs_.end() && is_op(node, "Exit") ? found->second.get() : nullptr;
  }

  [[nodiscard]] Edges sources(const NodeDef& node) const {
    if (const Construct* loop = loop_ended_by(node)) return loop->inputs;
    return is_op(node, "Enter") ? Edges() : forward_inputs(node);
  }

  /// Empty for any node but the Switch of a condition.
  [[nodiscard]] std::string tested_tensor(const NodeDef& node) const {
    if (!is_switch(node) || loop_condition_of(&node) != nullptr) return "";
    return Edge(without_identities(node.inputs[1])).tensor();
  }

  Guards guards_on(const std::string& text) {
    const NodeDef* source = producer_(text);
    if (source == nullptr) return {};
    Guards guards = guards_[source];
    const Edge edge(text);
    if (std::string tested = tested_tensor(*source); !tested.empty() && !edge.is_control) {
      guards.emplace(std::move(tested), edge.output == "output_true" ? 1 : edge.index);
    }
    return guards;
  }

  /// The tensor of which each operand of a Merge has a branch of its own, or "".
  std::string deciding_tensor(const NodeDef& merge) {
    std::vector<Guards> operands;
    for (const std::string& edge : merge.inputs) {
      if (is_data(edge)) operands.push_back(guards_on(edge));
    }
    if (operands.size() < 2 || !has_operands(merge, std::ssize(operands))) return "";
    for (const auto& [tested, branch] : operands.front()) {
      Ints branches;
      for (const Guards& guards : operands) {
        branches.push_back(branch_under(guards, tested).value_or(-1));
      }
      if (std::ranges::is_permutation(branches, axis_range(0, std::ssize(operands)))) return tested;
    }
    return "";
  }

  void find_guards(const NodeDef& node) {
    Guards guards;
    for (const std::string& edge : sources(node)) guards.merge(guards_on(edge));
    if (const std::string tested = is_op(node, "Merge") ? deciding_tensor(node) : "";
        !tested.empty()) {
      tested_by_[&node] = tested;
      std::erase_if(guards, [&](const Guard& guard) { return guard.first == tested; });
    }
    guards_[&node] = std::move(guards);
  }

  std::vector<Construct::Arrival> arrivals_at(const NodeDef& merge, const std::string& tested) {
    std::vector<Construct::Arrival> arrivals(std::ranges::count_if(merge.inputs, is_data));
    for (size_t position = 0; position < merge.inputs.size(); ++position) {
      const std::string& edge = merge.inputs[position];
      const auto branch = branch_under(guards_on(edge), tested);
      if (!branch || *branch >= std::ssize(arrivals)) continue;
      arrivals[*branch].edges.push_back(edge);
      if (is_data(edge)) arrivals[*branch].position = position;
    }
    return arrivals;
  }

  /// Merges whose branches share work become one condition, so that the work is done once. Those
  /// that share only a predicate stay apart, since one may well feed the other.
  void add_condition(const NodeDef& merge) {
    const std::string& tested = tested_by_.at(&merge);
    const auto condition = constructs_[&merge] = std::make_shared<Construct>();
    condition->ends = {&merge};
    for (Construct::Arrival& arrival : arrivals_at(merge, tested)) {
      condition->branches.push_back({std::move(arrival)});
    }
    const auto is_inside = [&](const NodeDef& node) {
      return tested_tensor(node) == tested || branch_under(guards_[&node], tested);
    };
    const auto dependencies = [&](const NodeDef& node) { return sources(node); };
    for (const NodeDef* node : gather(*condition, merge.inputs, dependencies, is_inside)) {
      if (tested_tensor(*node) == tested) {
        condition->selector = node->inputs[1];
        condition->gates.insert(node);
      }
      if (is_switch(*node) || is_op(*node, "Identity") || node->op == "Const") continue;
      const Construct* loop = loop_ended_by(*node);
      const auto user =
          users_.try_emplace({tested, loop ? loop->ends.front() : node}, &merge).first;
      absorb(condition, *user->second);
    }
  }

  void absorb(const std::shared_ptr<Construct>& condition, const NodeDef& merge) {
    const std::shared_ptr<Construct> other = constructs_.at(&merge);
    if (other == condition || other->branches.size() != condition->branches.size()) return;
    condition->ends = chain(other->ends, condition->ends);
    condition->inputs = chain(other->inputs, condition->inputs);
    condition->members.merge(other->members);
    condition->gates.merge(other->gates);
    for (size_t i = 0; i < other->branches.size(); ++i) {
      condition->branches[i] = chain(other->branches[i], condition->branches[i]);
    }
    for (const NodeDef* end : other->ends) constructs_[end] = condition;
  }

  const Producer& producer_;
  Constructs constructs_;
  std::unordered_map<const NodeDef*, int> depths_;  // How many loops a node is in.
  std::unordered_map<const NodeDef*, Guards> guards_;
  std::unordered_map<const NodeDef*, std::string> tested_by_;  // For the Merges of conditions.
  /// The first Merge to need a node, by the tensor that decides the Merge.
  std::map<std::pair<std::string, const NodeDef*>, const NodeDef*> users_;
};

}  // namespace

Constructs find_constructs(const Edges& fetches, const Producer& producer) {
  return Finder(producer).run(fetches);
}

bool is_op(const NodeDef& node, std::string_view op) {
  return node.op == op || (node.op.starts_with("Ref") && std::string_view(node.op).substr(3) == op);
}

}  // namespace tensorferry::tf

#include "import/tf/frame.h"

#include <algorithm>

#include "formats/tf/data_type.h"
#include "formats/tf/op_defs.h"
#include "import/common/control_flow.h"
#include "import/tf/declared_types.h"
#include "import/tf/edge.h"
#include "ir/axes.h"
#include "support/limits.h"

namespace tensorferry::tf {
namespace {

constexpr const char* kRepair = "export the model again; if a tool edited it, check that edit";
/// Those with constant conditions make no region, so the builder's own limit does not count them.
constexpr int kDeepestConstruct = 200;

/// The position of a result that a function names, such as the "indices" of "top_k:indices:0".
int64_t result_position(const NodeDef& def, const Edge& edge, std::string_view outputs,
                        int64_t count) {
  if (edge.output.empty() || outputs.empty()) return edge.index;
  if (std::ranges::count(outputs, '*') > 1) {
    const int64_t first = first_result_of(def, edge.output);
    return first < 0 ? first : first + edge.index;
  }
  const std::vector<std::string_view> names = split(outputs, ' ');
  int64_t first = 0;
  for (std::string_view name : names) {
    const bool is_list = name.ends_with('*');
    if (is_list) name.remove_suffix(1);
    if (name == edge.output) return first + edge.index;
    first += is_list ? count - std::ssize(names) + 1 : 1;
  }
  return -1;
}

/// The same, or -1 if it depends on the length of a list.
int64_t position_without_count(const NodeDef& def, const Edge& edge, std::string_view outputs) {
  const size_t list = outputs.find('*');
  return list == outputs.npos || list + 1 == outputs.size() ? result_position(def, edge, outputs, 0)
                                                            : -1;
}

/// A damaged construct can have a control edge where it needs a value.
Operand first_of(const Operands& operands) {
  if (operands.empty()) throw Refusal("a branch or a turn gives it no value", kRepair);
  return operands.front();
}

}  // namespace

Importer::Frame::Frame(Importer& importer, const std::vector<NodeDef>& nodes, std::string prefix)
    : importer_(importer), import_(importer.import_), root_(*this), prefix_(std::move(prefix)) {
  for (const NodeDef& def : nodes) nodes_[def.name] = &def;
}

Importer::Frame::Frame(Frame& parent, const Construct& construct)
    : importer_(parent.importer_),
      import_(parent.import_),
      root_(parent.root_),
      parent_(&parent),
      construct_(&construct),
      prefix_(parent.prefix_) {}

void Importer::Frame::bind_argument(const std::string& name, const Operand& operand) {
  arguments_.emplace(name, operand);
}

Operands Importer::Frame::fetch(const std::vector<std::string>& edges) {
  const auto is_merge = [](const auto& entry) { return is_op(*entry.second, "Merge"); };
  if (parent_ == nullptr && std::ranges::any_of(nodes_, is_merge)) {
    constructs_ = find_constructs(edges, [&](std::string_view text) { return producer(text); });
  }
  for (const std::string& edge : edges) run_up_to(edge);
  return operands_of(edges).first;
}

const Operand* Importer::Frame::given(std::string_view text) const {
  if (const auto found = root_.arguments_.find(text); found != root_.arguments_.end()) {
    return &found->second;
  }
  const Edge edge(text);
  return edge.is_control ? nullptr : import_.fed(prefix_ + edge.tensor());
}

const NodeDef* Importer::Frame::producer(std::string_view text) const {
  const auto found = root_.nodes_.find(Edge(text).node);
  return found == root_.nodes_.end() || given(text) != nullptr ? nullptr : found->second;
}

Importer::Frame& Importer::Frame::owner(const NodeDef& def) {
  Frame* frame = this;
  while (frame->parent_ && !frame->construct_->members.contains(&def)) frame = frame->parent_;
  return *frame;
}

void Importer::Frame::run_up_to(std::string_view text) {
  std::vector<std::pair<const NodeDef*, size_t>> stack;
  const auto start = [&](const NodeDef* def) {
    if (def != nullptr && &owner(*def) == this && results_.try_emplace(def).second) {
      stack.emplace_back(def, 0);
    }
  };
  start(producer(text));
  while (!stack.empty()) {
    auto& [def, next_input] = stack.back();
    const auto ended = root_.constructs_.find(def);
    const Construct* construct = ended == root_.constructs_.end() ? nullptr : ended->second.get();
    const auto& inputs = construct != nullptr ? construct->inputs : def->inputs;
    if (next_input < inputs.size()) {
      start(producer(inputs[next_input++]));
      continue;
    }
    if (construct == nullptr) {
      auto [operands, names] = operands_of(inputs);
      finish(*def, importer_.translate(*def, prefix_ + def->name, std::move(operands), names));
    } else {
      run_construct(*construct, {def->op, def->name});
    }
    stack.pop_back();
  }
}

void Importer::Frame::finish(const NodeDef& def, Operands results) {
  import_.finish_node(prefix_ + def.name, results);
  results_[&def] = std::move(results);
}

Operand Importer::Frame::pass_through(const NodeDef& def, const Operand& operand) {
  return first_of(importer_.translate(def, prefix_ + def.name, {operand}, {""}));
}

void Importer::Frame::require_finite_nesting(const Construct& construct) const {
  for (const Frame* around = this; around != nullptr; around = around->parent_) {
    if (around->construct_ == &construct) {
      throw Refusal("the graph has a loop or a condition that contains itself", kRepair);
    }
  }
  require(importer_.construct_depth_ < kDeepestConstruct,
          "branches and loops nest more than {} deep", kDeepestConstruct);
}

void Importer::Frame::run_construct(const Construct& construct, const Origin& origin) {
  import_.builder().set_origin(std::make_shared<Origin>(origin));
  Operand failed;
  try {
    require_finite_nesting(construct);
    const Nesting nesting(importer_.construct_depth_);
    return construct.loop_condition != nullptr ? run_loop(construct) : run_condition(construct);
  } catch (const Refusal& refusal) {
    failed = import_.fail(origin, refusal);
  } catch (const InheritedFailure& inherited) {
    failed = import_.inherit(inherited.causes);
  }
  for (const NodeDef* end : construct.ends) finish(*end, {failed});
}

void Importer::Frame::run_condition(const Construct& condition) {
  Builder& b = import_.builder();
  std::vector<Block> branches;
  for (const std::vector<Construct::Arrival>& arrivals : condition.branches) {
    branches.emplace_back([&] {
      Frame branch(*this, condition);
      Operands results;
      for (size_t i = 0; i < arrivals.size(); ++i) {
        results.push_back(
            pass_through(*condition.ends[i], first_of(branch.fetch(arrivals[i].edges))));
        results.emplace_back(b.scalar(DType::kI32, arrivals[i].position));
      }
      return results;
    });
  }
  Operand selector = first_of(operands_of({condition.selector}).first);
  if (selector.kind == Operand::Kind::kReference) selector = import_.read(selector);
  const Operands merged = choose_among(import_, selector, branches);
  for (size_t i = 0; i < condition.ends.size(); ++i) {
    finish(*condition.ends[i], part(merged, 2 * i, 2 * i + 2));
  }
}

void Importer::Frame::run_loop(const Construct& loop) {
  // With `goes_on`, the condition is taken as tested, so that its side effects are not repeated.
  const auto fetch_in_turn = [&](const std::vector<std::string>& edges, const Operands& variables,
                                 std::optional<bool> goes_on) {
    Frame turn(*this, loop);
    for (size_t i = 0; i < variables.size(); ++i) {
      turn.results_[loop.variables[i]] = Operands{pass_through(*loop.variables[i], variables[i])};
    }
    if (goes_on) {
      turn.results_[loop.loop_condition] =
          Operands{import_.builder().scalar(DType::kBool, *goes_on ? 1 : 0)};
    }
    return turn.fetch(edges);
  };
  const Operands last = repeat(
      import_, fetch_in_turn(loop.first_values, {}, {}),
      [&](const Operands& now) { return first_of(fetch_in_turn({loop.selector}, now, {})); },
      [&](const Operands& now) { return fetch_in_turn(loop.next_values, now, true); });
  for (const NodeDef* exit : loop.ends) {
    finish(*exit, {pass_through(*exit, first_of(fetch_in_turn(exit->inputs, last, false)))});
  }
}

std::pair<Operands, std::vector<std::string>> Importer::Frame::operands_of(
    const std::vector<std::string>& edges) {
  std::pair<Operands, std::vector<std::string>> found;
  for (const std::string& text : edges) {
    if (text.starts_with('^')) continue;
    auto [operand, name] = resolve(text);
    found.first.push_back(import_.use(name, std::move(operand), [&] {
      const NodeDef* def = producer(text);
      return def != nullptr ? element_type(result_type(*def, Edge(text))) : ElementType();
    }));
    found.second.push_back(std::move(name));
  }
  return found;
}

const Operand* Importer::Frame::aliased_variable(const NodeDef& def) {
  const NodeDef* source =
      def.op == "Identity" && !def.inputs.empty() ? producer(def.inputs[0]) : nullptr;
  if (source == nullptr || !source->op.starts_with("Variable")) return nullptr;
  const Operand handle = resolve(def.inputs[0]).first;
  const auto content = import_.state().find(handle.name);
  const bool is_alias =
      handle.kind == Operand::Kind::kReference && content != import_.state().end();
  return is_alias ? &content->second : nullptr;
}

std::pair<Operand, std::string> Importer::Frame::resolve(std::string_view text) {
  Edge edge(text);
  const std::string name = prefix_ + edge.tensor();
  if (const Operand* operand = given(text)) return {*operand, name};
  const auto broken = [&](const std::string& op, const std::string& reason) {
    return std::pair(import_.fail({op, std::string(edge.node)}, Refusal(reason, kRepair)), name);
  };
  const NodeDef* def = producer(text);
  if (def == nullptr) return broken("(missing)", "the graph uses a node that it lacks");
  const auto& known = owner(*def).results_;
  const auto found = known.find(def);
  if (found == known.end() || !found->second) return broken(def->op, "the graph has a cycle");
  if (const Operand* content = aliased_variable(*def)) return {*content, name};
  const Operands& results = *found->second;
  const OpEntry* entry = importer_.source_.ops().find(def->op);
  if (results.size() == 1 && results.front().failed() && results.front().name.empty()) {
    // It keeps the name that it would have had, so that a cut there finds it.
    const int64_t position = entry ? position_without_count(*def, edge, entry->traits.outputs) : -1;
    return {results.front(),
            position < 0 ? name : fmt::format("{}{}:{}", prefix_, edge.node, position)};
  }
  const FunctionDef* function = importer_.model().graph.library.find(def->op);
  if (entry == nullptr && !edge.output.empty() && function->results.size() != 1) {
    // The function is used as an op inside another, which names its results.
    const std::vector<std::string>& names = function->result_names;
    const auto named = std::ranges::find(names, edge.output);
    edge.index = named == names.end() ? -1 : named - names.begin();
  }
  edge.index = result_position(*def, edge, entry ? entry->traits.outputs : "", std::ssize(results));
  if (edge.index < 0 || edge.index >= std::ssize(results)) {
    return broken(def->op, fmt::format("its result '{}' is not available", text));
  }
  edge.output = {};
  return {results[edge.index], prefix_ + edge.tensor()};
}

}  // namespace tensorferry::tf

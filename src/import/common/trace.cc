#include "import/common/trace.h"

#include <algorithm>

#include "import/common/report.h"

namespace tensorferry {
namespace {

thread_local Trace* current_trace = nullptr;

/// A handle has no parts, so it counts too.
bool is_known_ahead(const Operand& operand) {
  return !operand.failed() &&
         std::ranges::all_of(operand.parts, [](Value part) { return part.constant() != nullptr; });
}

Endpoint describe_operand(const std::string& name, const Operand& operand) {
  if (operand.failed()) return {name};
  if (!operand.is_data()) return {name, operand.kind == Operand::Kind::kList ? "list" : "resource"};
  Endpoint tensor = describe_endpoint(name, operand.any_part().type());
  tensor.dtype = operand.type().name;
  return tensor;
}

}  // namespace

Trace::Trace(const Import& import, const Plan& plan, Picture& picture)
    : import_(import), plan_(plan), picture_(picture) {
  for (const PlannedInput& input : plan.inputs) {
    const Operand& operand = *import.fed(input.tensor);
    const int edge = add_edge(input.name, operand);
    picture.edges[edge].producer = std::ssize(picture.nodes);
    picture.nodes.push_back({.kind = Picture::Node::Kind::kInput,
                             .origin = {"Placeholder", input.name},
                             .path = input.name,
                             .outputs = {edge},
                             .has_failed = operand.failed()});
    by_name_[input.tensor] = model_inputs_[identity_of(operand)] = edge;
  }
  by_value_ = model_inputs_;
  current_trace = this;
}

Trace::~Trace() { current_trace = nullptr; }

Trace* Trace::of(const Import& import) {
  return current_trace != nullptr && &current_trace->import_ == &import ? current_trace : nullptr;
}

Trace::Identity Trace::identity_of(const Operand& operand) {
  if (operand.failed()) return {operand.failure, 0, ""};
  if (operand.parts.empty()) return {nullptr, 0, operand.name};
  return {operand.parts.front().node, operand.parts.front().index, ""};
}

int Trace::add_edge(const std::string& name, const Operand& operand) {
  picture_.edges.push_back({describe_operand(name, operand)});
  is_read_.push_back(false);
  return static_cast<int>(picture_.edges.size()) - 1;
}

bool Trace::is_computed(int edge) const {
  return picture_.edges[edge].producer != Picture::kNoNode;
}

void Trace::name_edge(const std::string& name, int edge) {
  if (import_.fed(name) == nullptr) by_name_[name] = edge;
}

int Trace::edge_of(const std::string& name, const Operand& operand) {
  if (const auto named = by_name_.find(name); named != by_name_.end()) return named->second;
  const Identity identity = identity_of(operand);
  if (!open_.empty()) {
    const std::map<Identity, int>& arguments = open_.back().arguments;
    if (const auto passed = arguments.find(identity); passed != arguments.end()) {
      return passed->second;
    }
  }
  // Equal constants are one value, wherever they come from.
  const auto same = is_known_ahead(operand) ? by_value_.end() : by_value_.find(identity);
  if (same == by_value_.end()) return add_edge(name, operand);
  return operand.failed() ? further_result(same->second, name, operand) : same->second;
}

/// One failure stands for all of a node's results, so those after the `first` show only by use.
int Trace::further_result(int first, const std::string& name, const Operand& operand) {
  const int producer = picture_.edges[first].producer;
  if (producer == Picture::kNoNode || !name.starts_with(picture_.nodes[producer].path + ":")) {
    return first;
  }
  const int edge = add_edge(name, operand);
  const bool can_cut = picture_.edges[first].can_start;
  picture_.edges[edge] = {picture_.edges[edge].tensor, producer, can_cut, can_cut};
  picture_.nodes[producer].outputs.push_back(edge);
  return by_name_[name] = edge;
}

void Trace::begin(const void* node, const Origin& origin, const std::string& path,
                  const Operands& operands, const std::vector<std::string>& names) {
  OpenNode open{.address = node,
                .node = {Picture::Node::Kind::kOp, origin, path},
                .first_inner_node = picture_.nodes.size(),
                .depth = import_.builder().depth(),
                .number = ++begun_};
  for (size_t i = 0; i < operands.size(); ++i) {
    // An optional operand that is left out.
    if (operands[i].parts.empty() && operands[i].failure == nullptr && names[i].empty()) continue;
    const int edge = edge_of(names[i], operands[i]);
    open.node.inputs.push_back(edge);
    open.arguments.emplace(identity_of(operands[i]), edge);
  }
  if (!open_.empty() && open.depth > open_.back().depth) open_.back().has_body = true;
  open_.push_back(std::move(open));
}

void Trace::end(const Operands& results, const std::vector<std::string>& names) {
  OpenNode open = std::move(open_.back());
  open_.pop_back();
  std::vector<std::string> paths = names;
  while (names.empty() && paths.size() < results.size()) {
    paths.push_back(fmt::format("{}:{}", open.node.path, paths.size()));
  }
  if (begun_ > open.number) {
    if (!open.has_body && pass_on_results(results, paths)) return;
    enclose_inner_nodes(open, results);
  }
  add_run(open, results, paths);
}

/// Whether it is a mere call, whose results are those of the nodes inside it.
bool Trace::pass_on_results(const Operands& results, const std::vector<std::string>& names) {
  const auto is_made_inside = [&](const Operand& result) {
    return is_known_ahead(result) || by_value_.contains(identity_of(result));
  };
  if (!std::ranges::all_of(results, is_made_inside)) return false;
  for (size_t i = 0; i < results.size(); ++i) {
    if (const auto made = by_value_.find(identity_of(results[i])); made != by_value_.end()) {
      name_edge(names[i], made->second);
    }
  }
  return true;
}

/// The body of a loop or a branch leads to the node that holds it, and cannot be cut.
void Trace::enclose_inner_nodes(OpenNode& owner, const Operands& own_results) {
  for (const Operand& result : own_results) {
    const auto made = by_value_.find(identity_of(result));
    if (made != by_value_.end() &&
        picture_.edges[made->second].producer >= static_cast<int>(owner.first_inner_node)) {
      owner.node.inputs.push_back(made->second);
      is_read_[made->second] = true;
    }
  }
  for (size_t inner = owner.first_inner_node; inner < picture_.nodes.size(); ++inner) {
    const std::vector<int>& results = picture_.nodes[inner].outputs;
    for (const int edge : results) {
      picture_.edges[edge].can_start = picture_.edges[edge].can_stop = false;
    }
    if (!results.empty() && std::ranges::none_of(results, [&](int e) { return is_read_[e]; })) {
      owner.node.inputs.push_back(results.front());
    }
  }
}

void Trace::add_run(OpenNode& open, const Operands& results,
                    const std::vector<std::string>& names) {
  const auto [entry, is_first] = runs_.try_emplace({open.address, open.node.path});
  Runs& runs = entry->second;
  // A loop that is unrolled makes no region.
  if (!open_.empty() && runs.last > open_.back().number) open_.back().has_body = true;
  runs.last = open.number;
  Picture::Node& node = open.node;
  const auto reads_computed = [&] {
    return std::ranges::any_of(node.inputs, [&](int edge) { return is_computed(edge); });
  };
  const bool is_source = !reads_computed();
  for (size_t i = 0; i < results.size(); ++i) {
    if (i == runs.results.size()) runs.results.push_back(add_edge(names[i], results[i]));
    Picture::Edge& edge = picture_.edges[runs.results[i]];
    edge.tensor = describe_operand(names[i], results[i]);
    edge.can_start = edge.can_stop = is_first && open.depth == 0;
    const Identity identity = identity_of(results[i]);
    // A decoder gives what is fed in its place.
    const auto fed = is_source ? model_inputs_.find(identity) : model_inputs_.end();
    if (fed != model_inputs_.end()) node.inputs.push_back(fed->second);
    name_edge(names[i], runs.results[i]);
    by_value_[identity] = runs.results[i];
  }
  node.has_failed = std::ranges::any_of(results, &Operand::failed);
  if (reads_computed() || !std::ranges::all_of(results, is_known_ahead)) {
    show(std::move(node), runs);
  }
}

/// A node that runs again, in a loop, gains only the edges that it did not have.
void Trace::show(Picture::Node node, Runs& runs) {
  for (const int edge : node.inputs) is_read_[edge] = true;
  if (runs.node == Picture::kNoNode) {
    runs.node = std::ssize(picture_.nodes);
    runs.inputs.insert(node.inputs.begin(), node.inputs.end());
    picture_.nodes.push_back(std::move(node));
  } else {
    Picture::Node& shown = picture_.nodes[runs.node];
    shown.has_failed = node.has_failed;
    for (const int edge : node.inputs) {
      if (is_computed(edge) && runs.inputs.insert(edge).second) shown.inputs.push_back(edge);
    }
  }
  for (const int edge : runs.results) {
    if (is_computed(edge)) continue;
    picture_.edges[edge].producer = runs.node;
    picture_.nodes[runs.node].outputs.push_back(edge);
  }
}

void Trace::finish(const Operands& results) {
  for (size_t i = 0; i < results.size(); ++i) {
    const auto& [name, tensor] = plan_.outputs[i];
    const int edge = edge_of(tensor, results[i]);
    picture_.nodes.push_back({.kind = Picture::Node::Kind::kOutput,
                              .origin = {"(output)", name},
                              .path = name,
                              .inputs = {edge},
                              .has_failed = results[i].failed()});
  }
}

}  // namespace tensorferry

#include "ir/graph.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "support/errors.h"

namespace tensorferry {
namespace {

class Liveness {
 public:
  explicit Liveness(const Region& main) {
    find_definitions(main);
    for (const Value result : main.results) need(result.node);
    while (!pending_.empty()) {
      const Node* node = pending_.back();
      pending_.pop_back();
      need_dependencies(*node);
    }
  }

  void sweep(Region& region) const {
    std::erase_if(region.nodes, [&](const Node* node) { return !live_.contains(node); });
    for (Node* node : region.nodes) {
      for (Region& inner : node->regions) sweep(inner);
    }
  }

 private:
  void define(const Node* node, const Dims& dims) {
    for (const Dim dim : dims) {
      for (const Atom* symbol : dim.symbols()) definitions_.try_emplace(symbol, node);
    }
  }

  void find_definitions(const Region& region) {
    for (const Value param : region.params) define(param.node, param.shape());
    for (const Node* node : region.nodes) {
      for (const Region& inner : node->regions) find_definitions(inner);
      if (node->op == Op::kBind) define(node, node->attrs.dims("symbols"));
      for (const Type& type : node->types) define(node, type.shape);
    }
  }

  void need(const Node* node) {
    if (live_.insert(node).second) pending_.push_back(node);
  }

  void need_symbols(const Dims& dims) {
    for (const Dim dim : dims) {
      for (const Atom* symbol : dim.symbols()) need(definitions_.at(symbol));
    }
  }

  void need_dependencies(const Node& node) {
    for (const Value input : node.inputs) need(input.node);
    for (const Region& region : node.regions) {
      for (const Value result : region.results) need(result.node);
    }
    need_symbols(node.attrs.symbolic_dims());
    for (const Type& type : node.types) need_symbols(type.shape);
  }

  std::unordered_map<const Atom*, const Node*> definitions_;
  std::unordered_set<const Node*> live_;
  std::vector<const Node*> pending_;
};

}  // namespace

const Type& Value::type() const { return node->types.at(index); }

Dim Value::dim(int64_t axis) const { return shape()[normalize_axis(axis, rank())]; }

bool Value::is(Op op) const { return node->op == op; }

Value Value::input(size_t position) const { return node->input(position); }

const Attrs& Value::attrs() const { return node->attrs; }

const Tensor* Value::constant() const {
  return is(Op::kConstant) ? &attrs().tensor("value") : nullptr;
}

std::optional<double> Value::single_number() const {
  const Tensor* tensor = constant();
  if (tensor == nullptr || tensor->size() != 1 || dtype() == DType::kString) return std::nullopt;
  return tensor->reals().front();
}

Values Node::results() const {
  Values values;
  for (int i = 0; i < types.size(); ++i) values.push_back({this, i});
  return values;
}

void for_each_node(const Region& region, const std::function<void(const Node&)>& visit) {
  for (const Node* node : region.nodes) {
    for (const Region& inner : node->regions) for_each_node(inner, visit);
    visit(*node);
  }
}

void prune(Graph& graph) { Liveness(graph.main).sweep(graph.main); }

int64_t normalize_axis(int64_t axis, int64_t rank) {
  require(-rank <= axis && axis < rank, "axis {} is out of range for rank {}", axis, rank);
  return axis < 0 ? axis + rank : axis;
}

}  // namespace tensorferry

// Where channels can be equalized. A group's values are joined by ops for which f(s * x) is
// s * f(x), with a positive s for each channel.
#include <algorithm>
#include <unordered_map>

#include "ir/axes.h"
#include "passes/quantize/placement.h"

namespace tensorferry::quantizer {
namespace {

bool has_channels(Value x) {
  return x.dtype() == DType::kF32 && x.rank() > 0 && x.dim(-1).is_constant() && x.dim(-1) != 1;
}

bool share_channels(Value x, Value y) {
  return has_channels(x) && has_channels(y) && x.dim(-1) == y.dim(-1);
}

/// Whether its result is scaled as all of its variable operands are. The constants of a sum are
/// then scaled too.
bool passes_scales(const Node& node) {
  const int64_t last = std::ssize(node.type().shape) - 1;
  switch (node.op) {
    case Op::kAdd:
    case Op::kSub:
    case Op::kRelu:
    case Op::kAbs:
    case Op::kMaxPool:
    case Op::kAvgPool:
    case Op::kResize:
    case Op::kReshape:
    case Op::kAssume:
    case Op::kSlice:
    case Op::kMirrorPad:
    case Op::kReduceMean:
    case Op::kReduceSum:
    case Op::kReduceMax:
      return true;
    case Op::kLeakyRelu:
      return variable_operands(node) == Values{node.input(0)};
    case Op::kPad:
      return node.input(1).single_number() == 0.0;
    case Op::kTranspose:
      return node.as<TransposeAttrs>().perm.back() == last;
    case Op::kConcat:
      return node.as<AxisAttrs>().axis != last && variable_operands(node) == node.inputs;
    case Op::kGather:
      return node.as<AxisAttrs>().axis != node.input(0).rank() - 1;
    default:
      return false;
  }
}

class GroupFinder {
 public:
  GroupFinder(const Graph& graph, Placement& placement) : graph_(graph), placement_(placement) {}

  void run() {
    for (const Value x : chain(graph_.main.params, graph_.main.results)) pin(x);
    for (const Node* node : graph_.main.nodes) visit(*node);
    for (const Activation& activation : placement_.activations) {
      if (activation.trained != nullptr) pin(activation.observed);
    }
    // One range must mean the same for all that share it.
    for (const Value x : Values(values_)) {
      const int index = placement_.activation_of(x);
      if (index == kNoIndex) continue;
      const Value observed = placement_.activations[index].observed;
      if (root(x) == root(observed)) continue;
      pin(x);
      pin(observed);
    }
    std::unordered_map<int, int> numbers;
    for (const Value x : values_) {
      if (root(x) == kPinned || !has_channels(x)) continue;
      placement_.groups[x] = numbers.try_emplace(root(x), numbers.size()).first->second;
    }
  }

 private:
  static constexpr int kPinned = 0;

  void visit(const Node& node) {
    const Role role = placement_.role_of(node);
    const Value result{&node};
    Values operands = variable_operands(node);
    if (role == Role::kBias) return;
    if (role == Role::kLayer && !placement_.layer_of(node).is_shared) {
      root(operands.front());
      root(placement_.layer_of(node).result);
      return;
    }
    if (role == Role::kLooksUp && node.op == Op::kGather && passes_scales(node)) {
      root(result);
      return;
    }
    if (role == Role::kFloat && undoes_equalization(node)) {
      root(operands.front());
      root(result);
      return;
    }
    const auto fits = [&](Value x) { return share_channels(x, result); };
    if (role != Role::kFloat && node.op == Op::kMul) {
      // One factor brings the scales, and the other, such as a gate, has none.
      const auto scaled = std::ranges::find(operands, node.type(), &Value::type);
      if (scaled != operands.end() && fits(*scaled) && node.input(0) != node.input(1)) {
        unite(*scaled, result);
        operands.erase(scaled);
        for (const Value gate : operands) pin(gate);
        return;
      }
    } else if ((role != Role::kFloat || !node.is(Trait::kArithmetic)) && passes_scales(node) &&
               !operands.empty() && std::ranges::all_of(operands, fits)) {
      for (const Value x : operands) unite(x, result);
      return;
    }
    for (const Value x : chain(operands, node.results())) pin(x);
    if (role == Role::kLayer) pin(placement_.layer_of(node).result);
    for (const Region& region : node.regions) pin_what_is_read(region);
  }

  void pin_what_is_read(const Region& region) {
    for (const Value x : region.results) pin(x);
    for_each_node(region, [&](const Node& node) {
      for (const Value x : node.inputs) pin(x);
      for (const Region& inner : node.regions) {
        for (const Value x : inner.results) pin(x);
      }
    });
  }

  int root(Value x) {
    if (sets_.find(x) == nullptr) {
      sets_[x] = static_cast<int>(parents_.size());
      parents_.push_back(sets_[x]);
      values_.push_back(x);
    }
    int set = sets_[x];
    for (; parents_[set] != set; set = parents_[set]) parents_[set] = parents_[parents_[set]];
    return set;
  }

  void pin(Value x) {
    const int set = root(x);
    parents_[set] = kPinned;
  }

  void unite(Value x, Value y) {
    const int first = root(x);
    const int second = root(y);
    parents_[std::max(first, second)] = std::min(first, second);
  }

  const Graph& graph_;
  Placement& placement_;
  ValueMap<int> sets_;
  std::vector<int> parents_{kPinned};
  Values values_;
};

}  // namespace

bool undoes_equalization(const Node& node) {
  return (node.op == Op::kLayerNorm || node.op == Op::kRmsNorm) &&
         variable_operands(node) == Values{node.input(0)};
}

void find_channel_groups(const Graph& graph, Placement& placement) {
  GroupFinder(graph, placement).run();
}

}  // namespace tensorferry::quantizer

// Which tensors share a range.
#include "passes/quantize/placement.h"

#include <algorithm>
#include <utility>

#include "formats/common/encodings.h"
#include "ir/op_info.h"
#include "ir/uses.h"
#include "passes/quantize/names.h"

namespace tensorferry::quantizer {
namespace {

/// Whether each of its results is the same if its operands are first limited to the results' range.
bool commutes_with_limits(const Node& node) {
  // The greatest of fewer elements than the samples had is smaller.
  if (node.is(Trait::kReduction) && !reduced_count(node).is_constant()) return false;
  return node.is(Trait::kKeepsData) ||
         (node.op == Op::kResize &&
          node.as<ResizeAttrs>().interpolation == Interpolation::kNearest);
}

/// Whether its result lies in the range of its first operand.
bool stays_in_range(const Node& node) {
  if (node.op == Op::kPad) return node.input(1).single_number() == 0.0;
  if (node.is(Trait::kElementwise) || node.op == Op::kConcat) return false;
  return node.op != Op::kUpdateSlice;
}

/// Whether large operands, of one sign at least, make little difference to it.
bool saturates(const Node& node) {
  if (node.op == Op::kSoftmax) return node.as<AxisAttrs>().axis == node.input(0).rank() - 1;
  return node.op == Op::kSigmoid || node.op == Op::kTanh || node.op == Op::kGelu ||
         node.op == Op::kHardSwish;
}

class RangeSharer {
 public:
  RangeSharer(const Graph& graph, const Target& target, Placement& placement)
      : graph_(graph), target_(target), placement_(placement) {}

  void run() {
    for (const Node* node : graph_.main.nodes) visit(*node);
    for (const Value output : graph_.main.results) {
      if (output.dtype() == DType::kF32 && output.constant() == nullptr) index_for(output);
    }
    drop_merged();
  }

 private:
  void visit(const Node& node) {
    if (node.op == Op::kDequantize || node.op == Op::kQuantize) return note_training(node);
    const Role role = placement_.role_of(node);
    if (saturates(node) && (role != Role::kFloat || placement_.activation_of(node.input(0)) >= 0)) {
      index_for(node.input(0));
      if (is_open(node.input(0))) activation_of(node.input(0)).reader = node.op;
    }
    if (role == Role::kFloat) return;
    const Values operands = variable_operands(node);
    if (role == Role::kBias) return;
    for (const Value x : operands) index_for(x);
    if (role == Role::kLayer) {
      compute(node, operands, placement_.layer_of(node).result, IntegerForm::kFree);
    } else if (role == Role::kComputes) {
      compute(node, operands, {&node}, target_.integer_form(node, DType::kI8));
    } else if (role == Role::kLooksUp) {
      compute(node, operands, {&node}, IntegerForm::kAsOperands);
    } else if (role == Role::kPasses && stays_in_range(node)) {
      follow(node);
    } else {
      join(node, role == Role::kDelivers ? Values() : operands);
    }
  }

  /// Adds an activation if the value has none.
  int index_for(Value x, const Node* writer = nullptr) {
    if (placement_.activation_of(x) == kNoIndex) {
      placement_.activation_indices[x] = static_cast<int>(activations_.size());
      members_.push_back({x});
      activations_.push_back({source_name(writer != nullptr ? *writer : *x.node), x, x});
    }
    return placement_.activation_of(x);
  }

  Activation& activation_of(Value x) { return activations_[placement_.activation_of(x)]; }

  /// Whether the one node that reads `x` may choose its range.
  bool is_open(Value x) {
    const Activation& activation = activation_of(x);
    return activation.observed == x && uses_.get(x) == 1 && activation.trained == nullptr &&
           activation.form == IntegerForm::kFree;
  }

  void add_member(int index, Value x) {
    placement_.activation_indices[x] = index;
    members_[index].push_back(x);
  }

  void note_training(const Node& node) {
    const bool quantizes = node.op == Op::kQuantize;
    const DType dtype = quantizes ? node.type().dtype : node.input(0).dtype();
    if (size_of(dtype) != 1 || quantization_of(node).scales.size() != 1) return;
    const Value reals = quantizes ? node.input(0) : Value{&node};
    const int index = index_for(reals);
    if (!quantizes || is_open(reals)) activations_[index].trained = &node;
  }

  void compute(const Node& node, const Values& operands, Value result, IntegerForm form) {
    Activation& written = activations_[index_for(result, &node)];
    if (form != IntegerForm::kByTable) written.form = form;
    written.neighbours.push_back(source_name(node));
    written.is_masked =
        node.op == Op::kAdd && operands.size() == 2 &&
        placement_.is_auxiliary.get(operands[0]) != placement_.is_auxiliary.get(operands[1]);
    for (const Value x : operands) activation_of(x).neighbours.push_back(source_name(node));
  }

  void follow(const Node& node) {
    const Value x = node.input(0);
    if (is_open(x) && commutes_with_limits(node) && node.types.size() == 1) {
      activation_of(x).observed = {&node};
    }
    for (const Value result : node.results()) add_member(placement_.activation_of(x), result);
  }

  /// Operands that nothing else reads are written in the result's range, and others are rescaled.
  void join(const Node& node, const Values& operands) {
    const Range bounds = bounds_after(node);
    int index = kNoIndex;
    for (const Value x : operands) {
      if (!is_open(x)) continue;
      const int other = placement_.activation_of(x);
      if (index == kNoIndex) index = other;
      if (index != other) merge(other, index);
    }
    if (index == kNoIndex) index = index_for({&node});
    add_member(index, {&node});
    activations_[index].observed = {&node};
    activations_[index].bounds = bounds;
    if (node.op == Op::kSelect && operands.size() == 1) activations_[index].is_masked = true;
  }

  Range bounds_after(const Node& node) {
    Range bounds{HUGE_VAL, -HUGE_VAL};
    std::vector<Range> each;
    for (const Value x : node.inputs) {
      if (x.dtype() != DType::kF32) continue;
      const auto number = x.single_number();
      each.push_back(number                    ? Range{*number, *number}
                     : x.constant() != nullptr ? Activation().bounds
                                               : activation_of(x).bounds);
      bounds = {std::min(bounds.low, each.back().low), std::max(bounds.high, each.back().high)};
    }
    if (node.op == Op::kClamp) return {each[1].low, each[2].high};
    if (node.op == Op::kMin) bounds.high = std::min(each[0].high, each[1].high);
    if (node.op == Op::kMax) bounds.low = std::max(each[0].low, each[1].low);
    return node.op == Op::kRelu ? Range{0, std::max(bounds.high, 0.0)} : bounds;
  }

  void merge(int from, int into) {
    for (const Value x : std::exchange(members_[from], {})) add_member(into, x);
    std::ranges::move(activations_[from].neighbours,
                      std::back_inserter(activations_[into].neighbours));
  }

  void drop_merged() {
    for (size_t i = 0; i < activations_.size(); ++i) {
      if (members_[i].empty()) continue;
      for (const Value x : members_[i]) {
        placement_.activation_indices[x] = static_cast<int>(placement_.activations.size());
      }
      placement_.activations.push_back(std::move(activations_[i]));
    }
  }

  const Graph& graph_;
  const Target& target_;
  Placement& placement_;
  UseCounts uses_ = count_uses(graph_.main);
  std::vector<Activation> activations_;
  std::vector<Values> members_;  // Of each of those; empty once it is merged into another.
};

}  // namespace

int64_t Layer::groups() const { return node->op == Op::kMatMul ? 1 : node->as<ConvAttrs>().groups; }

int64_t Layer::channel_axis() const {
  return node->input(1).rank() - (node->op == Op::kConvTranspose ? 2 : 1);
}

Placement place(const Graph& graph, const Target& target) {
  Placement placement;
  assign_roles(graph, target, placement);
  RangeSharer(graph, target, placement).run();
  find_channel_groups(graph, placement);
  give_names(graph, placement);
  return placement;
}

Values variable_operands(const Node& node) {
  Values operands = node.inputs;
  std::erase_if(operands,
                [](Value x) { return x.dtype() != DType::kF32 || x.constant() != nullptr; });
  return operands;
}

std::string source_name(const Node& node) {
  const std::string& name = node.origin->name;
  return is_valid_utf8(name) ? name : to_base64(name);
}

}  // namespace tensorferry::quantizer

// Which nodes compute in integers.
#include <algorithm>

#include "ir/families/spatial.h"
#include "ir/numbers.h"
#include "ir/op_info.h"
#include "ir/uses.h"
#include "passes/quantize/placement.h"

namespace tensorferry::quantizer {
namespace {

/// Where a float comes from. A node's results have the greatest of its operands'.
enum class Descent { kAuxiliary, kInput, kLayer };

/// What reads a float, directly or through other floats.
struct Readers {
  bool has_layer_or_output = false;
  /// A logarithm or a Fourier transform, through plain arithmetic. Spectra span too many octaves.
  bool needs_wide_range = false;
  /// Anything but moves and outputs.
  bool computes = false;
};

bool is_finite_constant(Value x) { return x.constant() != nullptr && all_finite(*x.constant()); }

bool has_weights(const Node& node) {
  if (!node.is(Trait::kProduct) || node.type().dtype != DType::kF32) return false;
  if (node.input(0).constant() != nullptr || node.input(1).size() == 0) return false;
  if (!std::all_of(node.inputs.begin() + 1, node.inputs.end(), is_finite_constant)) return false;
  if (node.op == Op::kMatMul) return node.input(1).rank() == 2;
  return node.op == Op::kConv || node.as<ConvAttrs>().groups == 1;
}

bool is_lookup(const Node& node) {
  // Beyond this, a constant that is cut or spread to an open size is taken for a mask.
  constexpr double kLargestEntry = 1000;
  const bool gathers = node.op == Op::kGather || node.op == Op::kGatherNd;
  if (!gathers && node.op != Op::kSlice && node.op != Op::kBroadcast) return false;
  if (node.type().dtype != DType::kF32 || !is_finite_constant(node.input(0))) return false;
  return gathers || std::ranges::all_of(node.input(0).constant()->reals(),
                                        [](double x) { return std::fabs(x) <= kLargestEntry; });
}

bool carries_wide_range(const Node& node) {
  return node.is(Trait::kArithmetic | Trait::kMovesData | Trait::kSignOnly) ||
         node.op == Op::kMatMul || node.op == Op::kSqrt || node.op == Op::kPow ||
         node.op == Op::kMax || node.op == Op::kReduceSum;
}

class RoleFinder {
 public:
  RoleFinder(const Graph& graph, const Target& target, Placement& placement)
      : graph_(graph), target_(target), placement_(placement) {}

  void run() {
    for (const Value input : graph_.main.params) descents_[input] = Descent::kInput;
    for (const Node* node : graph_.main.nodes) trace_descent(*node);
    for (const Value output : graph_.main.results) readers_[output].has_layer_or_output = true;
    for (size_t i = graph_.main.nodes.size(); i-- > 0;) trace_readers(*graph_.main.nodes[i]);
    for (const Node* node : graph_.main.nodes) {
      const Role role = role_for(*node);
      placement_.roles[{node}] = role;
      if (role == Role::kLayer) add_layer(*node);
    }
  }

 private:
  void trace_descent(const Node& node) {
    Descent descent = Descent::kAuxiliary;
    if (is_lookup(node) || node.op == Op::kDequantize || node.is(Trait::kHasRegions)) {
      descent = Descent::kInput;
    }
    for (const Value x : variable_operands(node)) descent = std::max(descent, descents_.get(x));
    if (has_weights(node) && !node.has(NodeFlag::kExact)) descent = Descent::kLayer;
    for (const Value result : node.results()) {
      descents_[result] = descent;
      placement_.is_auxiliary[result] = descent == Descent::kAuxiliary;
    }
  }

  void trace_readers(const Node& node) {
    Readers own;
    for (const Value result : node.results()) {
      if (result.dtype() != DType::kF32) continue;
      own.has_layer_or_output |= readers_.get(result).has_layer_or_output;
      own.needs_wide_range |= readers_.get(result).needs_wide_range && carries_wide_range(node);
      own.computes |= readers_.get(result).computes;
    }
    own.has_layer_or_output |= has_weights(node) || node.op == Op::kQuantize;
    own.needs_wide_range |= node.op == Op::kLog || node.op == Op::kLog1p || node.op == Op::kDft;
    own.computes |= !node.is(Trait::kMovesData);
    for (const Value x : variable_operands(node)) {
      readers_[x].has_layer_or_output |= own.has_layer_or_output;
      readers_[x].needs_wide_range |= own.needs_wide_range;
      readers_[x].computes |= own.computes;
    }
  }

  Role role_for(const Node& node) {
    const Value result{&node};
    if (node.inputs.empty() || node.is(Trait::kHasRegions) || node.op == Op::kDequantize ||
        result.dtype() != DType::kF32 || data_dtype(node) != DType::kF32) {
      return Role::kFloat;
    }
    if (adopts_bias(node)) return Role::kBias;
    const Readers readers = readers_.get(result);
    // An input that only becomes an index or a size must stay exact.
    const bool is_data = descents_.get(result) == Descent::kLayer ||
                         (descents_.get(result) == Descent::kInput && readers.has_layer_or_output);
    if (!is_data || (readers.needs_wide_range && carries_wide_range(node))) return Role::kFloat;
    if (is_lookup(node)) return Role::kLooksUp;
    if (node.op == Op::kConcat && !readers.computes) return Role::kDelivers;
    const IntegerForm form = target_.integer_form(node, DType::kI8);
    if (form == IntegerForm::kNone) return Role::kFloat;
    if (has_weights(node)) return Role::kLayer;
    if (form == IntegerForm::kAsOperands) return Role::kPasses;
    // A sum saturates at the minus infinity of a mask.
    const auto is_unfit = [&](Value x) {
      return x.constant() != nullptr && std::ranges::any_of(x.constant()->reals(), [&](double c) {
               return !std::isfinite(c) && !(c < 0 && node.op == Op::kAdd);
             });
    };
    const bool convolves = node.is(Trait::kProduct) && node.op != Op::kMatMul;
    return convolves || std::ranges::any_of(node.inputs, is_unfit) ? Role::kFloat : Role::kComputes;
  }

  void add_layer(const Node& node) {
    const int index = static_cast<int>(placement_.layers.size());
    placement_.layer_indices[{&node}] = index;
    const Value bias = node.inputs.size() > 2 ? node.input(2) : Value();
    placement_.layers.push_back(
        {.name = source_name(node), .node = &node, .bias = bias, .result = {&node}});
    if (const int* earlier = users_of_weights_.find(node.input(1))) {
      placement_.layers[*earlier].is_shared = placement_.layers.back().is_shared = true;
    }
    users_of_weights_[node.input(1)] = index;
  }

  /// If the node adds a dense layer's bias, that layer now has it.
  bool adopts_bias(const Node& node) {
    if (node.op != Op::kAdd) return false;
    const bool is_first = node.input(0).constant() != nullptr;
    const Value bias = node.input(is_first ? 0 : 1);
    const Value sums = node.input(is_first ? 1 : 0);
    if (!sums.is(Op::kMatMul) || placement_.role_of(*sums.node) != Role::kLayer ||
        uses_.get(sums) != 1 || !is_finite_constant(bias) || sums.type() != node.type() ||
        (bias.size() != 1 && bias.size() != bias.dim(-1))) {
      return false;
    }
    Layer& layer = placement_.layers[placement_.layer_indices.at(sums)];
    layer.bias = bias;
    layer.result = {&node};
    return true;
  }

  const Graph& graph_;
  const Target& target_;
  Placement& placement_;
  UseCounts uses_ = count_uses(graph_.main);
  ValueMap<Descent> descents_;
  ValueMap<Readers> readers_;
  ValueMap<int> users_of_weights_;
};

}  // namespace

void assign_roles(const Graph& graph, const Target& target, Placement& placement) {
  RoleFinder(graph, target, placement).run();
}

}  // namespace tensorferry::quantizer

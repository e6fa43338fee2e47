#include "passes/quantize/precisions.h"

#include <algorithm>

namespace tensorferry::quantizer {
namespace {

Precision asked_of(const Node& node, const Scheme& scheme) {
  if (scheme.calibration == nullptr) return scheme.precision;
  const auto found = scheme.calibration->precisions.find(source_name(node));
  return found == scheme.calibration->precisions.end() ? scheme.precision : found->second;
}

/// The nearest for which the target has a kernel.
Precision possible(const Node& node, Precision wanted, const Target& target, const Scheme& scheme) {
  if (wanted != Precision::kInt16) return wanted;
  if (target.integer_form(node, DType::kI16) != IntegerForm::kNone) return wanted;
  return scheme.integers_only ? Precision::kInt8 : Precision::kFloat;
}

}  // namespace

ValueMap<Precision> choose_precisions(const Graph& graph, const Target& target,
                                      const Placement& placement, const Scheme& scheme) {
  const bool delivers_floats = !scheme.io && !scheme.integers_only;
  const auto is_passing = [&](const Node& node) {
    const Role role = placement.role_of(node);
    return role == Role::kPasses || role == Role::kBias ||
           (role == Role::kDelivers && !delivers_floats);
  };
  ValueMap<Precision> chosen;
  ValueMap<Precision> given;
  for (const Node* node : graph.main.nodes) {
    const Role role = placement.role_of(*node);
    Precision precision = node->op == Op::kDequantize && size_of(node->input(0).dtype()) == 1
                              ? Precision::kInt8
                              : Precision::kFloat;
    if (is_passing(*node)) {
      precision = Precision::kInt8;
      for (const Value x : variable_operands(*node)) {
        precision = std::max(precision, given.get(x, Precision::kFloat));
      }
    } else if (role != Role::kFloat && role != Role::kDelivers) {
      precision = possible(*node, asked_of(*node, scheme), target, scheme);
    }
    for (const Value result : node->results()) given[result] = precision;
    chosen[{node}] = role == Role::kFloat ? Precision::kFloat : precision;
  }

  ValueMap<Precision> needed;
  for (const Value output : graph.main.results) {
    const Precision own = given.get(output, Precision::kFloat);
    const bool is_from_floats = own == Precision::kFloat && !delivers_floats;
    needed[output] = is_from_floats ? scheme.precision : std::max(own, scheme.precision);
  }
  for (size_t i = graph.main.nodes.size(); i-- > 0;) {
    const Node& node = *graph.main.nodes[i];
    Precision& precision = chosen[{&node}];
    if (is_passing(node) && placement.role_of(node) != Role::kBias) {
      Precision widest = Precision::kInt8;
      for (const Value result : node.results()) {
        // What only a branch or a loop reads, it reads as floats.
        widest = std::max(widest, needed.get(result, Precision::kFloat));
      }
      precision = possible(node, std::min(precision, widest), target, scheme);
    }
    const Precision read = node.op == Op::kQuantize ? scheme.precision : precision;
    for (const Value x : variable_operands(node)) needed[x] = std::max(needed[x], read);
  }
  return chosen;
}

}  // namespace tensorferry::quantizer

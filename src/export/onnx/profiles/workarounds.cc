#include "export/onnx/profiles/workarounds.h"

#include <algorithm>
#include <cmath>

#include "export/onnx/rules/indexing.h"
#include "export/onnx/scan_outputs.h"
#include "ir/axes.h"
#include "ir/families/recurrent.h"

namespace tensorferry::onnx {
namespace {

/// Enough for a bias, a scale, a shortcut and a steep activation.
constexpr int kMostStepsFromProduct = 6;

bool supports_nothing(const Node& /*node*/, DType /*dtype*/, int /*opset*/) { return false; }

const Node* product_within(Value x, int steps) {
  if (x.is(Trait::kProduct)) return x.node;
  const bool keeps_elements = x.is(Op::kTranspose) || x.is(Op::kReshape) || x.is(Op::kAssume);
  if (steps == 0 || !(x.is(Trait::kElementwise) || keeps_elements)) return nullptr;
  for (const Value operand : x.node->inputs) {
    if (const Node* product = product_within(operand, steps - 1)) return product;
  }
  return nullptr;
}

bool is_plain_number(Value x) {
  const auto number = x.single_number();
  return number && !std::isnan(*number);
}

}  // namespace

void avoid_kernels(Rules& rules, std::initializer_list<Op> ops) {
  for (const Op op : ops) rules[op].supports = supports_nothing;
}

bool usually_supports(const Node& node, DType dtype, int opset) {
  const auto supports = find_rule(node.op)->supports;
  return supports == nullptr || supports(node, dtype, opset);
}

Values usual_form(Builder& b, const Node& node) {
  const auto adapt = find_rule(node.op)->adapt;
  return adapt != nullptr ? adapt(b, node) : Values();
}

Names emit_as_usual(Emitter& e, const Node& node) {
  const Rule& rule = *find_rule(node.op);
  return rule.emit != nullptr ? rule.emit(e, node)
                              : Names{e.node(rule.kernel, e.names(node.inputs))};
}

const Node* product_before(Value x) { return product_within(x, kMostStepsFromProduct); }

Values restore_nan(Builder& b, const Node& node) {
  if (node.has(NodeFlag::kNanRestored)) return {};
  Value result = b.make(node.op, node.inputs, node.attrs.with(NodeFlag::kNanRestored));
  for (const Value x : node.inputs) {
    if (!is_plain_number(x)) result = b.select(b.equal(x, x), result, x);
  }
  return {result};
}

Values restore_nan_outside_convolutions(Builder& b, const Node& node) {
  const Node* product = product_before(node.input(0));
  return product != nullptr && product->op != Op::kMatMul ? Values() : restore_nan(b, node);
}

bool is_erf_of_gelu(const Node& node, DType /*dtype*/, int /*opset*/) {
  return node.has(NodeFlag::kGuarded);
}

bool is_plain_layer(const Node& node, DType dtype, int opset) {
  const Recurrent layer = Recurrent::of(node);
  const std::vector<Activation>& activations = layer.activations;
  return usually_supports(node, dtype, opset) && activations.front() == Activation::kSigmoid &&
         std::ranges::count(activations, Activation::kTanh) == std::ssize(activations) - 1 &&
         !(layer.peepholes && layer.peepholes.rank() > 0);
}

Names emit_scatter_nd(Emitter& e, const Node& node) {
  return {e.node("ScatterND", e.names(node.inputs), scatter_attributes(node))};
}

Names emit_loop_if_it_turns(Emitter& e, const Node& node) {
  const Value condition = node.input(0);
  if (condition.single_number() == 1.0 || find_scan_outputs(node, e.uses()).empty()) {
    return emit_as_usual(e, node);
  }
  const Values start = part(node.inputs, 1, std::ssize(node.inputs));
  const auto looping = e.branch(node.types, [&] { return emit_as_usual(e, node); });
  const auto skipping = e.branch(node.types, [&] { return e.names(start); });
  return e.node_with_outputs(node.types.size(), "If", {e.name(condition)},
                             {{"then_branch", looping}, {"else_branch", skipping}});
}

void avoid_label_encoder(Rules& rules) {
  avoid_kernels(rules, {Op::kLookup});
  rules[Op::kEqual] = {.kernel = "Equal"};
}

}  // namespace tensorferry::onnx

#include "export/onnx/rules.h"

namespace tensorferry::onnx {
namespace {

Names emit_lookup(Emitter& e, const Node& node) {
  const auto& [keys, values, missing] = node.as<LookupAttrs>();
  return e.node_with_outputs(
      1, "LabelEncoder", e.names(node.inputs),
      {keys.dtype() == DType::kString ? Attribute{"keys_strings", keys.strings()}
                                      : Attribute{"keys_int64s", keys.ints()},
       {"values_int64s", values.ints()},
       {"default_int64", missing}},
      "ai.onnx.ml");
}

bool can_look_up(const Node& /*node*/, DType dtype, int /*opset*/) {
  return dtype == DType::kI64 || dtype == DType::kString;
}

/// The position of the operand that is one constant string, or -1.
int single_word(const Node& node) {
  for (const int position : {1, 0}) {
    const Value x = node.input(position);
    if (x.dtype() == DType::kString && x.constant() != nullptr && x.size() == 1) return position;
  }
  return -1;
}

bool compares_with_word(const Node& node) { return single_word(node) >= 0; }

/// Equal takes strings only from opset 19 on, but a table of one key serves at any.
Values adapt_equal(Builder& b, const Node& node) {
  const int word = single_word(node);
  if (word < 0) return {};
  const Value found = b.make(Op::kLookup, {node.input(1 - word)},
                             LookupAttrs{.keys = node.input(word).constant()->reshaped({1}),
                                         .values = Tensor::of_ints(DType::kI64, {1}, {1}),
                                         .missing = 0});
  return {b.reshape(b.equal(found, 1), node.type().shape)};
}

}  // namespace

void add_lookup_rules(Rules& rules) {
  rules[Op::kLookup] = {.emit = emit_lookup, .supports = can_look_up};
  rules[Op::kEqual] = {
      .kernel = "Equal", .adapt = adapt_equal, .needs_no_kernel = compares_with_word};
}

}  // namespace tensorferry::onnx

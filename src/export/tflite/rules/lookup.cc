// The builtin tables map strings to int64. Integers are found by the op's own bisection.
#include "export/tflite/rules.h"

namespace tensorferry::tflite {
namespace {

/// See declare_tables.
Ids emit_lookup(Emitter& e, const Node& node) {
  const auto& [keys, values, missing] = node.as<LookupAttrs>();
  const Ids inputs{e.constant(keys),
                   e.constant(Tensor::of_ints(DType::kI64, keys.shape(), values.ints())),
                   e.id(node.input(0)), e.constant(Tensor::of_ints(DType::kI64, {1}, {missing}))};
  return {e.op(Builtin::kHashtableFind, inputs, node.type())};
}

}  // namespace

void add_lookup_rules(Rules& rules) {
  rules[Op::kLookup] = {Builtin::kHashtableFind, dtypes(DType::kString), emit_lookup};
}

}  // namespace tensorferry::tflite

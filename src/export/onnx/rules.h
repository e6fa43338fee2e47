#pragma once

#include "export/common/rule_table.h"
#include "export/onnx/emitter.h"
#include "export/onnx/kernels.h"
#include "ir/builder.h"

namespace tensorferry::onnx {

/// How a node and the one that makes an operand of it are written as one.
struct Fusion {
  /// That operand, or a null Value. It is fused only if nothing else uses it.
  Value (*operand)(const Node&) = nullptr;
  Names (*emit)(Emitter&, const Node&) = nullptr;
};

/// How one IR op becomes ONNX. An op with no rule is decomposed.
struct Rule {
  /// The ONNX op whose kernels decide which dtypes are legal; empty if all are.
  std::string_view kernel;
  /// Writes the node. Without it, the node becomes `kernel` on the same operands.
  Names (*emit)(Emitter&, const Node&) = nullptr;
  /// Rules out nodes that the kernel cannot compute, or gets wrong. They are widened or decomposed.
  bool (*supports)(const Node&, DType, int opset) = nullptr;
  /// See Target::adapt.
  Values (*adapt)(Builder&, const Node&) = nullptr;
  Fusion fusion;
  /// The node with a guard that keeps a NaN which the kernel would lose, or nothing. It comes
  /// before `adapt`, unless the user promises finite values.
  Values (*keep_nan)(Builder&, const Node&) = nullptr;
  /// The nodes for which `adapt` finds another form, whether or not `kernel` takes their dtype.
  bool (*needs_no_kernel)(const Node&) = nullptr;
  /// The node in a form that asks nothing which the standard leaves open, where that takes a newer
  /// opset; or nothing. It comes before `adapt`.
  Values (*standardize)(Builder&, const Node&, int opset) = nullptr;
};
using Rules = RuleTable<Rule>;

inline bool is_single_precision(const Node& /*node*/, DType dtype, int /*opset*/) {
  return dtype == DType::kF32;
}

/// Null if the op has none.
const Rule* find_rule(Op op);

/// Those rules, with the profile's changes.
Rules rules_for(const Profile& profile);

}  // namespace tensorferry::onnx

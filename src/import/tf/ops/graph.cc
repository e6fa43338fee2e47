// Constants, identities, calls, and the ops that do nothing to a result.
#include "import/tf/constants.h"
#include "import/tf/importer.h"
#include "import/tf/registry.h"

namespace tensorferry::tf {
namespace {

Operand constant(Builder& b, const SourceNode& node) {
  const auto& tensors = node.list("value").tensors;
  require(tensors.size() == 1, "a constant has no value");
  return import_constant(b, tensors.front());
}

Operand placeholder(Builder& /*b*/, const SourceNode& /*node*/) {
  refuse("this placeholder is inside a function, so it cannot be an input");
}

Operand placeholder_with_default(Builder& /*b*/, const SourceNode& node) {
  node.import().note(
      fmt::format("'{}' keeps its default value; list it in --inputs to feed it", node.path()));
  return node.operand(0);
}

Operand identity(Builder& /*b*/, const SourceNode& node) { return node.operand(0); }

Operands identity_n(Builder& /*b*/, const SourceNode& node) { return node.operands(); }

Operands nothing(Builder& /*b*/, const SourceNode& /*node*/) { return {}; }

Operands call(Builder& /*b*/, const SourceNode& node) {
  return node.importer().call(node.text("f"), node.operands(), node.path());
}

}  // namespace

void register_graph_ops(Registry& ops) {
  ops.add("Const", constant);
  ops.add({"Placeholder", "PlaceholderV2"}, placeholder);
  ops.add("PlaceholderWithDefault", placeholder_with_default);
  ops.add({"Identity", "Snapshot", "StopGradient", "PreventGradient", "Print"}, identity,
          {.forwards_failures = true});
  ops.add({"CheckNumerics", "CheckNumericsV2"}, identity, {.limits = "the check is dropped"});
  ops.add("IdentityN", identity_n, {.outputs = "output*", .forwards_failures = true});
  ops.add({"NoOp", "ControlTrigger", "PrintV2"}, nothing, {.forwards_failures = true});
  ops.add("DisableCopyOnRead", nothing);
  ops.add("Assert", nothing, {.forwards_failures = true, .limits = "the check is dropped"});
  ops.add({"PartitionedCall", "StatefulPartitionedCall"}, call,
          {.outputs = "output*", .forwards_failures = true});
}

}  // namespace tensorferry::tf

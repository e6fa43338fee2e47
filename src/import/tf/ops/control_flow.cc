// Branches and loops. The TF1 ops only pass operands on; constructs.h finds what they mean.
#include "import/common/control_flow.h"

#include "import/tf/importer.h"
#include "import/tf/registry.h"
#include "import/tf/variants.h"
#include "ir/axes.h"

namespace tensorferry::tf {
namespace {

/// As in Python: a scalar is true unless it is zero or "", and any other tensor unless it is empty.
Operand truth_of(Builder& b, const Operand& operand) {
  if (operand.failed()) return operand;
  const Value x = operand.tensor();
  if (x.rank() > 0) return b.less(0, b.scalar(DType::kI64, x.size()));
  if (x.dtype() == DType::kString) return b.not_equal(x, b.constant(Tensor::of_strings({}, {""})));
  return b.cast(x, DType::kBool);
}

Operand to_bool(Builder& b, const SourceNode& node) { return truth_of(b, node.operand(0)); }

Operands call_chosen(const SourceNode& node, const Operand& number,
                     const std::vector<std::string>& functions) {
  const Operands arguments = part(node.operands(), 1, node.input_count());
  std::vector<Block> branches;
  for (const std::string& function : functions) {
    branches.emplace_back([&] { return node.importer().call(function, arguments, node.path()); });
  }
  return choose_among(node.import(), number, branches);
}

Operands if_else(Builder& b, const SourceNode& node) {
  return call_chosen(node, to_bool(b, node), {node.text("else_branch"), node.text("then_branch")});
}

Operands switch_case(Builder& /*b*/, const SourceNode& node) {
  return call_chosen(node, node.operand(0), node.list("branches").strings);
}

Operands while_loop(Builder& b, const SourceNode& node) {
  const std::string condition = node.text("cond");
  const std::string body = node.text("body");
  const auto call = [&](const std::string& function, const Operands& variables) {
    return node.importer().call(function, variables, node.path());
  };
  const auto goes_on = [&](const Operands& variables) {
    const Operands results = call(condition, variables);
    require(results.size() == 1, "a loop's condition has {} results", results.size());
    return truth_of(b, results.front());
  };
  return repeat(node.import(), node.operands(), goes_on,
                [&](const Operands& variables) { return call(body, variables); });
}

Operand pass_on(Builder& /*b*/, const SourceNode& node) { return node.operand(0); }

Operands pass_to_every_branch(Builder& /*b*/, const SourceNode& node) {
  constexpr int64_t kMostBranches = 1 << 16;
  const int64_t count = node.integer("num_outs", 2);
  require(0 < count && count <= kMostBranches, "it has {} branches", count);
  // Only a ControlTrigger waits for such a push or pop, and it lies outside the branch.
  if (is_stack(node.operand(0))) {
    throw Refusal("the gradient of a TF1 condition inside a loop is not supported",
                  "build the graph after tf.compat.v1.enable_control_flow_v2()");
  }
  return Operands(count, node.operand(0));
}

Operands merge(Builder& b, const SourceNode& node) {
  require(node.input_count() == 1,
          "it joins neither the branches of one condition nor the turns of a whole loop");
  return {node.operand(0), b.scalar(DType::kI32, 0)};
}

}  // namespace

void register_control_flow_ops(Registry& ops) {
  const OpTraits branches{.outputs = "output*",
                          .forwards_failures = true,
                          .limits = "a result has the same rank in every branch"};
  ops.add({"If", "StatelessIf"}, if_else, branches);
  ops.add({"Case", "StatelessCase"}, switch_case, branches);
  ops.add({"While", "StatelessWhile", "XlaWhile"}, while_loop,
          {.outputs = "output*",
           .forwards_failures = true,
           .limits = "a loop variable keeps its rank"});
  ops.add("ToBool", to_bool);

  const OpTraits passes{.forwards_failures = true};
  const OpTraits switches{.outputs = "output_false output_true", .forwards_failures = true};
  const OpTraits merges{.outputs = "output value_index",
                        .forwards_failures = true,
                        .limits = "only as the end of a condition or the start of a loop"};
  const auto for_references = [](OpTraits traits) {
    traits.writes = true;
    return traits;
  };
  ops.add({"Enter", "Exit", "NextIteration", "LoopCond"}, pass_on, passes);
  ops.add({"RefEnter", "RefExit", "RefNextIteration", "RefIdentity"}, pass_on,
          for_references(passes));
  ops.add("Switch", pass_to_every_branch, switches);
  ops.add("RefSwitch", pass_to_every_branch, for_references(switches));
  ops.add("_SwitchN", pass_to_every_branch, {.outputs = "outputs*", .forwards_failures = true});
  ops.add("Merge", merge, merges);
  ops.add("RefMerge", merge, for_references(merges));
}

}  // namespace tensorferry::tf

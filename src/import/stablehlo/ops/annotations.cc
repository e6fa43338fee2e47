// Ops that compute nothing: shardings, layouts, barriers and shape assertions.
#include "import/stablehlo/assertion.h"
#include "import/stablehlo/registry.h"

namespace tensorferry::stablehlo {
namespace {

Operands pass_on(Builder& /*b*/, const Operation& op) {
  return op.result_count() == 0 ? Operands() : op.operands();
}

/// The body of a shard_map is declared for one device's share of each operand. So its types fit
/// only if that is the whole.
Operands whole_computation(Builder& /*b*/, const Operation& op) {
  const mlir::ValueIds& arguments = op.region(0).arguments;
  for (int64_t i = 0; i < std::min<int64_t>(op.input_count(), std::ssize(arguments)); ++i) {
    if (op.module().values[arguments[i]]->shape == op.operand_type(i).shape) continue;
    throw Refusal("it works on a share of its operands, and a converted model runs on one device",
                  "export the function without shard_map");
  }
  return op.call_region(0, op.operands());
}

/// The first sentences of the message, in which "{0}" stands for the operand after the condition.
std::string message_of(const Operation& op, std::string_view pattern) {
  constexpr size_t kLongestMessage = 400;
  pattern = pattern.substr(0, kLongestMessage);
  std::string message(pattern.substr(0, pattern.find(" Using the following")));
  for (int64_t i = 1; i < std::min<int64_t>(op.input_count(), kLongestMessage); ++i) {
    const std::string mark = fmt::format("{{{}}}", i - 1);
    const size_t at = message.find(mark);
    const auto known = op.operand(i).failed() ? std::nullopt : known_dims(op.input(i));
    if (at != message.npos && known && known->size() == 1) {
      message.replace(at, mark.size(), known->front().str());
    }
  }
  while (message.ends_with(' ') || message.ends_with('.')) message.pop_back();
  return message;
}

/// What it says about the inputs is in their sizes by now; see input_sizes.h.
Operands shape_assertion(Builder& b, const Operation& op) {
  const std::string pattern = op.text("error_message", "a shape assertion fails");
  if (op.operand(0).failed() || b.depth() > 0) return {};
  if (op.input(0).single_number() == 0.0) {
    throw Refusal(message_of(op, pattern), "give the inputs sizes that fit, with --shape");
  }
  const std::optional<SizeRelation> relation = size_relation(op.input(0));
  // JAX asks of every symbolic size that it is not 0.
  if (relation && (relation->is_equation || !always_le(-1, relation->excess()))) {
    op.import().note(fmt::format(
        "the model is only for sizes with {} {} {}, and does not check that", relation->lower.str(),
        relation->is_equation ? "==" : "<=", relation->upper.str()));
  }
  return {};
}

}  // namespace

void register_annotation_ops(Registry& ops) {
  for (const char* name :
       {"stablehlo.optimization_barrier", "builtin.unrealized_conversion_cast",
        "sdy.sharding_constraint", "sdy.sharding_group", "sdy.reshard", "sdy.propagation_barrier",
        "@Sharding", "@LayoutConstraint", "@annotate_device_placement",
        "@xla.sdy.FuncResultSharding", "@xla.sdy.ShardingGroup"}) {
    ops.add(name, pass_on,
            {.forwards_failures = true,
             .harmless = {"backend_config", "sharding", "group_id", "allowed_direction"}});
  }
  ops.add("sdy.manual_computation", whole_computation,
          {.forwards_failures = true,
           .harmless = {"in_shardings", "out_shardings", "manual_axes"},
           .limits = "no operand is split"});
  ops.add("@shape_assertion", shape_assertion, {.forwards_failures = true});
}

}  // namespace tensorferry::stablehlo

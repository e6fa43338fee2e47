// Sums of lists and optionals, and the stacks on which TF1's loops keep values for their gradients.
#include "import/tf/variants.h"

#include <algorithm>

#include "import/common/variants.h"
#include "import/tf/constants.h"

namespace tensorferry::tf {
namespace {

constexpr std::string_view kStackPrefix = "(stack) ";

bool is_variant(const Operand& operand) { return operand.kind == Operand::Kind::kList; }

Operand new_stack(Builder& b, const SourceNode& node) {
  Operand handle(Operand::Kind::kResource, {}, std::string(kStackPrefix) + node.path());
  node.import().write(handle, List::blank(b, {}, 0).operand());
  return handle;
}

/// A value that failed makes the stack fail, so that no pop gets the one below it.
Operand stack_push(Builder& b, const SourceNode& node) {
  Import& import = node.import();
  const Operand& item = node.operand(1);
  Operand stack = import.read(node.operand(0));
  try {
    stack = pushed(b, stack, item.is_data() ? to_pairs(b, item) : item);
  } catch (const Refusal& refusal) {
    stack = import.fail({node.op(), node.def().name}, refusal);
  } catch (const InheritedFailure& inherited) {
    stack = import.inherit(inherited.causes);
  }
  import.write(node.operand(0), stack);
  return item;
}

Operand stack_pop(Builder& b, const SourceNode& node) {
  const auto [rest, item] = popped(b, node.import().read(node.operand(0)), {});
  node.import().write(node.operand(0), rest);
  return is_complex(node.type("elem_type")) ? from_pairs(b, item.tensor()) : item;
}

}  // namespace

Translator or_sum_of_variants(Translator on_tensors) {
  return [on_tensors = std::move(on_tensors)](Builder& b, const SourceNode& node) -> Operands {
    // Beside the gradients of a TF1 array, a number is one that holds nothing yet.
    Operands terms = node.operands();
    std::erase_if(terms, std::not_fn(is_variant));
    if (terms.empty()) return on_tensors(b, node);
    Operand sum = terms.front();
    for (size_t i = 1; i < terms.size(); ++i) sum = add_variants(b, sum, terms[i]);
    return {sum};
  };
}

Translator or_zeros_like_variant(Translator on_tensors) {
  return [on_tensors = std::move(on_tensors)](Builder& b, const SourceNode& node) -> Operands {
    if (!is_variant(node.operand(0))) return on_tensors(b, node);
    return {zeros_like_variant(b, node.operand(0))};
  };
}

bool is_stack(const Operand& operand) {
  return operand.kind == Operand::Kind::kResource && operand.name.starts_with(kStackPrefix);
}

void register_stack_ops(Registry& ops) {
  constexpr std::string_view kUnconditional = "not inside a TF1 condition in its loop";
  ops.add("StackV2", new_stack);
  ops.add("StackPushV2", stack_push,
          {.forwards_failures = true, .writes = true, .limits = kUnconditional});
  ops.add("StackPopV2", stack_pop, {.writes = true, .limits = kUnconditional});
}

}  // namespace tensorferry::tf

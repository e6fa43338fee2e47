// The ops behind inplace_ops, with which tf.nn.ctc_loss and older loops collect their rows. Each
// gives a new tensor here.
#include "import/tf/registry.h"
#include "ir/families/indexing.h"

namespace tensorferry::tf {
namespace {

/// Without `init`, any content will do.
Value empty_tensor(Builder& b, const SourceNode& node) {
  static_cast<void>(node.flag("init"));
  return b.full(node.dtype("dtype"), node.sizes(0), 0);
}

/// An index counts modulo the rows.
Value change_rows(Builder& b, const SourceNode& node) {
  const Value x = node.input(0);
  const Value rows = b.apply(Op::kFloorMod, node.input(1), max(x.dim(0), 1));
  const Value updates = node.op() == "InplaceSub" ? 0 - node.input(2) : node.input(2);
  return scatter_rows(b, x, rows, updates,
                      node.op() == "InplaceUpdate" ? Combine::kReplace : Combine::kAdd);
}

Operand deep_copy(Builder& /*b*/, const SourceNode& node) { return node.operand(0); }

}  // namespace

void register_inplace_ops(Registry& ops) {
  ops.add("Empty", empty_tensor);
  ops.add({"InplaceAdd", "InplaceSub", "InplaceUpdate"}, change_rows,
          {.limits = "only the result shows the change, not the operand"});
  ops.add("DeepCopy", deep_copy);
}

}  // namespace tensorferry::tf

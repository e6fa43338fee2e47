#include "import/tf/registry.h"

namespace tensorferry::tf {
namespace {

Translator reduction(Op op) {
  return [op](Builder& b, const SourceNode& node) {
    return b.reduce(op, node.input(0), node.constant(1).ints(), node.flag("keep_dims"));
  };
}

}  // namespace

void register_reduction_ops(Registry& ops) {
  ops.add("Sum", reduction(Op::kReduceSum), {.partwise = true});
  ops.add("Mean", reduction(Op::kReduceMean), {.partwise = true});
  ops.add("Prod", reduction(Op::kReduceProd));
  ops.add({"Min", "All"}, reduction(Op::kReduceMin));
  ops.add({"Max", "Any"}, reduction(Op::kReduceMax));
}

}  // namespace tensorferry::tf

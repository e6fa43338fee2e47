#include "import/tf/registry.h"
#include "import/tf/runtime_axis.h"

namespace tensorferry::tf {
namespace {

Translator reduction(Op op) {
  return [op](Builder& b, const SourceNode& node) {
    return b.reduce(op, node.input(0), node.constant(1).ints(), node.flag("keep_dims"));
  };
}

Translator arg_extreme(Op op) {
  return [op](Builder& b, const SourceNode& node) {
    const Value x = node.input(0);
    const auto places = [&](int64_t axis) { return Values{b.reduce(op, x, {axis})}; };
    return b.cast(along_axis(b, node.dim(1), x.rank(), places).front(),
                  node.dtype("output_type", DataType::kInt64));
  };
}

Values cumsum(Builder& b, const SourceNode& node) {
  return along_axis(b, node.dim(1), node.input(0).rank(), [&](int64_t axis) {
    return Values{b.cumsum(node.input(0), axis, node.flag("exclusive"), node.flag("reverse"))};
  });
}

Values top_k(Builder& b, const SourceNode& node) {
  const Dim k = node.op() == "TopK" ? Dim(node.integer("k")) : node.dim(1, {.lower = 0});
  const Values found = b.top_k(node.input(0), k);
  return {found[0], b.cast(found[1], node.dtype("index_type", DataType::kInt32))};
}

}  // namespace

void register_reduction_ops(Registry& ops) {
  ops.add("Sum", reduction(Op::kReduceSum), {.partwise = true});
  ops.add("Mean", reduction(Op::kReduceMean), {.partwise = true});
  ops.add("Prod", reduction(Op::kReduceProd));
  ops.add({"Min", "All"}, reduction(Op::kReduceMin));
  ops.add({"Max", "Any"}, reduction(Op::kReduceMax));
  ops.add("ArgMin", arg_extreme(Op::kArgMin));
  ops.add("ArgMax", arg_extreme(Op::kArgMax));
  ops.add("Cumsum", cumsum, {.partwise = true});
  ops.add({"TopK", "TopKV2"}, top_k, {.outputs = "values indices"});
}

}  // namespace tensorferry::tf

// XLA's ops that join or compare elements by a function of the model's.
#include "import/lowering/hlo/reduce.h"
#include "import/lowering/hlo/sort.h"
#include "import/lowering/hlo/windows.h"
#include "import/tf/registry.h"
#include "import/tf/xla_functions.h"
#include "ir/axes.h"

namespace tensorferry::tf {
namespace {

Operands xla_reduce(Builder& b, const SourceNode& node) {
  const int64_t count = node.input_count() / 2;
  return lowering::hlo::reduce(
      b, part(node.operands(), 0, count), part(node.operands(), count, node.input_count()),
      node.list("dimensions_to_reduce").ints, computation_in(node, "reducer"));
}

Operands xla_reduce_window(Builder& b, const SourceNode& node) {
  const lowering::hlo::WindowLists window{.sizes = node.dims(2, {.lower = 1}),
                                          .strides = node.constant(3).ints(),
                                          .padding = node.dims(6),
                                          .input_dilations = node.dims(4, {.lower = 1}),
                                          .window_dilations = node.constant(5).ints()};
  return lowering::hlo::reduce_window(
      b, {node.operand(0)}, {node.operand(1)}, lowering::hlo::slides_from(window),
      computation_in(node, "computation"), node.import().options().assume_finite);
}

Operand xla_select_and_scatter(Builder& b, const SourceNode& node) {
  const lowering::hlo::WindowLists window{.sizes = node.dims(1, {.lower = 1}),
                                          .strides = node.constant(2).ints(),
                                          .padding = node.dims(3)};
  return lowering::hlo::select_and_scatter(
      b, node.operand(0), node.operand(4), node.operand(5), lowering::hlo::slides_from(window),
      computation_in(node, "select"), computation_in(node, "scatter"));
}

/// Along the last axis, by the first operand.
Operands xla_sort(Builder& b, const SourceNode& node) {
  return lowering::hlo::sort(b, node.operands(), -1, [&](const Operands& pairs) {
    const Value left = lowering::hlo::total_order_key(b, pairs[0].tensor());
    return as_operands(b.less(left, lowering::hlo::total_order_key(b, pairs[1].tensor())));
  });
}

Operands xla_variadic_sort(Builder& b, const SourceNode& node) {
  // A stable order is one of those that an unstable sort may give.
  static_cast<void>(node.flag("is_stable"));
  const int64_t count = node.input_count() - 1;
  return lowering::hlo::sort(b, part(node.operands(), 0, count), node.constant_integer(count),
                             computation_in(node, "comparator"));
}

}  // namespace

void register_xla_reduction_ops(Registry& ops) {
  ops.add("XlaReduce", xla_reduce);
  ops.add("XlaVariadicReduce", xla_reduce, {.outputs = "output*"});
  ops.add("XlaVariadicReduceV2", xla_reduce, {.outputs = "outputs*"});
  ops.add("XlaReduceWindow", xla_reduce_window, {.limits = "fixed strides and window dilations"});
  ops.add("XlaSelectAndScatter", xla_select_and_scatter, {.limits = "fixed strides"});
  ops.add("XlaSort", xla_sort);
  ops.add("XlaKeyValueSort", xla_sort, {.outputs = "sorted_keys sorted_values"});
  ops.add("XlaVariadicSort", xla_variadic_sort, {.outputs = "outputs*", .limits = "a fixed axis"});
}

}  // namespace tensorferry::tf

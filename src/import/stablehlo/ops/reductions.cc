// Reductions over axes and windows, and sorts.
#include "import/lowering/hlo/reduce.h"
#include "import/lowering/hlo/sort.h"
#include "import/lowering/hlo/windows.h"
#include "import/stablehlo/computations.h"
#include "import/stablehlo/registry.h"

namespace tensorferry::stablehlo {
namespace {

Operands reduce(Builder& b, const Operation& op) {
  const Operands inputs = promoted_operands(b, op, 0);
  return lowering::hlo::reduce(b, inputs, promoted_operands(b, op, op.result_count()),
                               op.integers("dimensions"), computation_in(op));
}

Operands reduce_over(Builder& b, const Operation& op, const lowering::hlo::WindowLists& window) {
  const Operands inputs = promoted_operands(b, op, 0);
  return lowering::hlo::reduce_window(b, inputs, promoted_operands(b, op, op.result_count()),
                                      lowering::hlo::slides_from(window), computation_in(op),
                                      op.import().options().assume_finite);
}

lowering::hlo::WindowLists window_in(const Operation& op) {
  return {.sizes = to_dims(op.integers("window_dimensions")),
          .strides = op.integers("window_strides"),
          .padding = to_dims(op.integers("padding")),
          .input_dilations = to_dims(op.integers("base_dilations")),
          .window_dilations = op.integers("window_dilations")};
}

Operands reduce_window(Builder& b, const Operation& op) {
  return reduce_over(b, op, window_in(op));
}

Operands dynamic_reduce_window(Builder& b, const Operation& op) {
  const int64_t first = 2 * op.result_count();
  return reduce_over(b, op,
                     {.sizes = op.dims(first, {.lower = 1}),
                      .strides = op.constant(first + 1).ints(),
                      .padding = op.dims(first + 4),
                      .input_dilations = op.dims(first + 2, {.lower = 1}),
                      .window_dilations = op.constant(first + 3).ints()});
}

Operand select_and_scatter(Builder& b, const Operation& op) {
  const Operand source = promoted_operands(b, op, 1).at(0);
  const Operand initial = promoted_operands(b, op, 2).at(0);
  return lowering::hlo::select_and_scatter(b, op.operand(0), source, initial,
                                           lowering::hlo::slides_from(window_in(op)),
                                           computation_in(op, 0), computation_in(op, 1));
}

Operands sort(Builder& b, const Operation& op) {
  return lowering::hlo::sort(b, op.operands(), op.integer("dimension", -1), computation_in(op));
}

Values greatest(Builder& b, const Operation& op, Dim k) {
  const Values found = lowering::hlo::top_k(b, op.input(0), k);
  return {found[0], b.cast(found[1], op.result_dtype(1))};
}

Values top_k(Builder& b, const Operation& op) {
  require(op.integer("largest", 1) != 0, "it asks for the least elements");
  return greatest(b, op, op.integer("k"));
}

Values dynamic_top_k(Builder& b, const Operation& op) {
  return greatest(b, op, op.dim(1, {.lower = 0}));
}

/// Only a TPU approximates. Elsewhere XLA gives the exact answer, as long as its result is.
Operands first_in_order(Builder& b, const Operation& op, Dim k) {
  const Operands inputs = promoted_operands(b, op, 0);
  require(!inputs.empty(), "it has no results");
  const int64_t axis = op.axis("reduction_dim", inputs.front().any_part().rank());
  const Dim count = op.flag("aggregate_to_topk") ? k : op.result_shape().at(axis);
  return lowering::hlo::sort(b, inputs, axis, computation_in(op), count);
}

Operands approx_top_k(Builder& b, const Operation& op) {
  return first_in_order(b, op, op.integer("top_k"));
}

Operands dynamic_approx_top_k(Builder& b, const Operation& op) {
  return first_in_order(b, op, op.dim(2 * op.result_count(), {.lower = 0}));
}

}  // namespace

void register_reduction_ops(Registry& ops) {
  ops.add("stablehlo.reduce", reduce);
  ops.add("stablehlo.reduce_window", reduce_window);
  ops.add("@stablehlo.dynamic_reduce_window", dynamic_reduce_window,
          {.limits = "fixed strides and window dilations"});
  ops.add("stablehlo.select_and_scatter", select_and_scatter);

  // A stable order is one of those that an unstable sort may give.
  const OpTraits stable{.harmless = {"is_stable"}};
  ops.add("stablehlo.sort", sort, stable);
  ops.add("chlo.top_k", top_k, stable);
  ops.add("@mhlo.topk", top_k, stable);
  ops.add("@stablehlo.dynamic_top_k", dynamic_top_k);
  const OpTraits exact{
      .harmless = {"recall_target", "reduction_input_size_override", "is_fallback"},
      .limits = "fixed sizes, unless `aggregate_to_topk`"};
  ops.add("@ApproxTopK", approx_top_k, exact);
  ops.add("@stablehlo.dynamic_approx_top_k", dynamic_approx_top_k, exact);
}

}  // namespace tensorferry::stablehlo

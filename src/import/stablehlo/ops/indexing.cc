// Slices at computed places, gathers, scatters and padding.
#include "import/lowering/hlo/indexing.h"

#include "import/lowering/hlo/slices.h"
#include "import/stablehlo/computations.h"
#include "import/stablehlo/registry.h"

namespace tensorferry::stablehlo {
namespace {

Value dynamic_slice(Builder& b, const Operation& op) {
  return lowering::hlo::dynamic_slice(b, op.input(0), op.inputs(1, op.input_count()),
                                      to_dims(op.integers("slice_sizes")));
}

Value dynamic_update_slice(Builder& b, const Operation& op) {
  return lowering::hlo::dynamic_update_slice(b, op.input(0), op.input(1),
                                             op.inputs(2, op.input_count()));
}

Value gather_slices(Builder& b, const Operation& op, const Dims& sizes) {
  const lowering::hlo::SliceAxes axes{.window = op.integers("offset_dims"),
                                      .collapsed = op.integers("collapsed_slice_dims"),
                                      .operand_batch = op.integers("operand_batching_dims"),
                                      .index_batch = op.integers("start_indices_batching_dims"),
                                      .indexed = op.integers("start_index_map"),
                                      .index_vector = op.integer("index_vector_dim", 0)};
  return lowering::hlo::gather(b, op.input(0), op.input(1), axes, sizes);
}

Value gather(Builder& b, const Operation& op) {
  return gather_slices(b, op, to_dims(op.integers("slice_sizes")));
}

Value dynamic_gather(Builder& b, const Operation& op) { return gather_slices(b, op, op.sizes(2)); }

Operands scatter(Builder& b, const Operation& op) {
  const lowering::hlo::SliceAxes axes{.window = op.integers("update_window_dims"),
                                      .collapsed = op.integers("inserted_window_dims"),
                                      .operand_batch = op.integers("input_batching_dims"),
                                      .index_batch = op.integers("scatter_indices_batching_dims"),
                                      .indexed = op.integers("scatter_dims_to_operand_dims"),
                                      .index_vector = op.integer("index_vector_dim", 0)};
  const int64_t count = op.result_count();
  const Operands inputs = promoted_operands(b, op, 0);
  const Operands updates = promoted_operands(b, op, count + 1);
  return lowering::hlo::scatter(b, inputs, op.input(count), updates, axes, computation_in(op));
}

Value pad(Builder& b, const Operation& op) {
  const auto amounts = [&](std::string_view name) { return to_dims(op.integers(name)); };
  const auto padding = lowering::hlo::padding_from(
      amounts("edge_padding_low"), amounts("edge_padding_high"), amounts("interior_padding"));
  return lowering::hlo::pad(b, op.input(0), padding, op.input(1));
}

Value dynamic_pad(Builder& b, const Operation& op) {
  const Dims low = op.dims(2);
  const Dims high = op.dims(3);
  return lowering::hlo::pad(b, op.input(0), lowering::hlo::padding_from(low, high, op.sizes(4)),
                            op.input(1));
}

}  // namespace

void register_indexing_ops(Registry& ops) {
  const OpTraits moves{.partwise = true};
  const OpTraits gathers{.partwise = true, .harmless = {"indices_are_sorted"}};
  ops.add("stablehlo.dynamic_slice", dynamic_slice, moves);
  ops.add("stablehlo.dynamic_update_slice", dynamic_update_slice, moves);
  ops.add("stablehlo.gather", gather, gathers);
  ops.add("stablehlo.dynamic_gather", dynamic_gather, gathers);
  ops.add("stablehlo.scatter", scatter, {.harmless = {"indices_are_sorted", "unique_indices"}});
  ops.add("stablehlo.pad", pad, moves);
  ops.add("stablehlo.dynamic_pad", dynamic_pad, moves);
}

}  // namespace tensorferry::stablehlo

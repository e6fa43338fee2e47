// Reshapes, slices and the other ops that only move elements, and the sizes of tensors.
#include "import/lowering/einsum.h"
#include "import/lowering/hlo/slices.h"
#include "import/stablehlo/registry.h"
#include "ir/axes.h"

namespace tensorferry::stablehlo {
namespace {

Value reshape(Builder& b, const Operation& op) { return b.reshape(op.input(0), op.result_shape()); }

Value dynamic_reshape(Builder& b, const Operation& op) {
  return b.reshape(op.input(0), op.sizes(1));
}

Value transpose(Builder& b, const Operation& op) {
  return b.transpose(op.input(0), op.axes("permutation", op.input(0).rank()));
}

Value reverse(Builder& b, const Operation& op) {
  return b.reverse(op.input(0), op.axes("dimensions", op.input(0).rank()));
}

Value concatenate(Builder& b, const Operation& op) {
  return b.concat(op.inputs(0, op.input_count()), op.axis("dimension", op.input(0).rank()));
}

Value slice_between(Builder& b, Value x, const Dims& starts, const Dims& limits,
                    const Ints& steps) {
  const auto rank = static_cast<size_t>(x.rank());
  require(starts.size() == rank && limits.size() == rank && steps.size() == rank,
          "it has not one start, limit and stride for each axis");
  Dims sizes;
  for (size_t axis = 0; axis < rank; ++axis) {
    require(steps[axis] > 0, "a stride is not positive");
    sizes.push_back(ceil_div(limits[axis] - starts[axis], steps[axis]));
  }
  return b.slice(x, starts, sizes, steps);
}

Value slice(Builder& b, const Operation& op) {
  return slice_between(b, op.input(0), to_dims(op.integers("start_indices")),
                       to_dims(op.integers("limit_indices")), op.integers("strides"));
}

Value real_dynamic_slice(Builder& b, const Operation& op) {
  const Value x = op.input(0);
  const Value starts = op.input(1);
  const Value limits = op.input(2);
  const Ints steps = to_ints(op.dims(3));
  // With open sizes, JAX's dynamic_slice is this op. Its starts depend on data, but its sizes do
  // not.
  if (limits.is(Op::kAdd) && limits.input(0) == starts && steps == Ints(x.rank(), 1)) {
    const Dims sizes = b.dims_of(b.broadcast_to(limits.input(1), {x.rank()}), {.lower = 0});
    return lowering::hlo::dynamic_slice(b, x, lowering::hlo::starts_in(b, starts, x.rank()), sizes);
  }
  const Dims first = op.sizes(1);
  return slice_between(b, x, first, op.sizes(2), steps);
}

Value get_dimension_size(Builder& b, const Operation& op) {
  const Value x = op.operand(0).any_part();
  return b.scalar(DType::kI32, x.dim(op.axis("dimension", x.rank())));
}

Value set_dimension_size(Builder& b, const Operation& op) {
  const Value x = op.input(0);
  return b.slice_axis(x, op.axis("dimension", x.rank()), 0, op.dim(1, {.lower = 0}));
}

Value einsum(Builder& b, const Operation& op) {
  const std::string equation = op.text("einsum_config");
  require(op.input_count() == 1 || op.input_count() == 2, "it takes one operand or two");
  return lowering::einsum(b, equation, op.inputs(0, op.input_count()));
}

Value index_select(Builder& b, const Operation& op) {
  require(op.integer("batch_dims") == 0, "is not supported with batch_dims");
  const Value x = op.input(0);
  const int64_t axis = normalize_axis(op.integer("dim"), x.rank());
  const Value indices = lowering::hlo::as_indices(b, op.input(1));
  return b.gather(x, lowering::hlo::clamped(b, indices, x.dim(axis) - 1), axis);
}

}  // namespace

void register_movement_ops(Registry& ops) {
  const OpTraits moves{.partwise = true};
  ops.add("stablehlo.concatenate", concatenate, moves);
  ops.add("stablehlo.dynamic_reshape", dynamic_reshape, moves);
  ops.add("stablehlo.einsum", einsum);
  ops.add("stablehlo.get_dimension_size", get_dimension_size);
  ops.add("stablehlo.real_dynamic_slice", real_dynamic_slice,
          {.partwise = true, .limits = "constant strides"});
  ops.add("stablehlo.reshape", reshape, moves);
  ops.add("stablehlo.reverse", reverse, moves);
  ops.add("stablehlo.set_dimension_size", set_dimension_size, moves);
  ops.add("stablehlo.slice", slice, moves);
  ops.add("stablehlo.torch_index_select", index_select,
          {.partwise = true, .limits = "no batch_dims"});
  ops.add("stablehlo.transpose", transpose, moves);
  ops.add("stablehlo.unary_einsum", einsum, moves);
}

}  // namespace tensorferry::stablehlo

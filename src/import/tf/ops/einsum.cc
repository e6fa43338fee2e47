#include "import/lowering/einsum.h"

#include "formats/tf/xla_axes.h"
#include "import/tf/registry.h"
#include "ir/axes.h"

namespace tensorferry::tf {
namespace {

Value einsum(Builder& b, const SourceNode& node) {
  return lowering::einsum(b, node.text("equation"), node.inputs(0, node.input_count()));
}

/// An axis of x is labelled with its number, and one of y with that of its partner, if it has one.
Value xla_dot(Builder& b, const SourceNode& node) {
  const DotAxes axes = parse_dot_axes(node.text("dimension_numbers"));
  const DType dtype = node.dtype("preferred_element_type");
  const DType given = node.input(0).dtype();
  const DType working = is_float(given) && holds_all(given, dtype) ? given : dtype;
  const lowering::Labelled x{b.cast(node.input(0), working), axis_range(0, node.input(0).rank())};
  lowering::Labelled y{b.cast(node.input(1), working), {}};
  y.labels = axis_range(x.value.rank(), x.value.rank() + y.value.rank());
  const Ints left = chain(axes.left_batch, axes.left_contracted);
  const Ints right = chain(axes.right_batch, axes.right_contracted);
  require(left.size() == right.size(), "the dimension numbers do not come in pairs");
  for (size_t i = 0; i < left.size(); ++i) {
    y.labels[normalize_axis(right[i], y.value.rank())] = normalize_axis(left[i], x.value.rank());
  }
  const Ints result = chain(axes.left_batch, lowering::without(chain(x.labels, y.labels), left));
  return b.cast(lowering::einsum(b, x, y, result), dtype);
}

}  // namespace

void register_einsum_ops(Registry& ops) {
  ops.add("Einsum", einsum);
  ops.add("XlaDotV2", xla_dot);
}

}  // namespace tensorferry::tf

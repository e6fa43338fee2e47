// Constants, iota and broadcasts. Each gives its result in compact form; see Held.
#include <algorithm>

#include "import/lowering/arithmetic.h"
#include "import/stablehlo/numbers.h"
#include "import/stablehlo/registry.h"
#include "ir/axes.h"

namespace tensorferry::stablehlo {
namespace {

Dims declared_shape(const Operation& op) { return op.result_shape(); }

template <int kPosition>
Dims shape_in_operand(const Operation& op) {
  return op.sizes(kPosition);
}

Operand constant(Builder& b, const Operation& op) {
  const auto& [type, values] = op.elements("value");
  const Value stored = b.constant(values);
  if (type->element.is_complex()) return from_pairs(b, stored);
  if (op.result_type().quantization == nullptr) return stored;
  return stored_to_held(b, b.broadcast_to(stored, op.result_shape()), op.result_type());
}

template <Dims (*kShape)(const Operation&)>
Operand iota(Builder& b, const Operation& op) {
  const Dims shape = kShape(op);
  const int64_t axis = op.axis("iota_dimension", std::ssize(shape));
  Dims compact(shape.size() - axis, 1);
  compact.front() = shape[axis];
  return lowering::cast(b, b.reshape(b.iota(shape[axis]), compact), op.result_type().element);
}

template <Dims (*kShape)(const Operation&)>
Value broadcast_in_dim(Builder& b, const Operation& op) {
  const int64_t rank = std::ssize(kShape(op));
  const Ints places = op.axes("broadcast_dimensions", rank);
  Value x = op.input(0);
  require(x.rank() <= std::ssize(places), "it has no place for each axis of its operand");
  if (x.rank() == 0) return x;
  const Ints own_places = part(places, std::ssize(places) - x.rank(), std::ssize(places));
  Dims shape(rank, 1);
  for (int64_t axis = 0; axis < x.rank(); ++axis) shape[own_places[axis]] = x.dim(axis);
  Ints order = axis_range(0, x.rank());
  std::ranges::sort(order, {}, [&](int64_t axis) { return own_places[axis]; });
  return b.reshape(b.transpose(x, order), part(shape, own_places[order.front()], rank));
}

Operand same_operand(Builder& /*b*/, const Operation& op) { return op.operand(0); }

/// Any content will do.
Operand empty_buffer(Builder& b, const Operation& op) {
  return lowering::cast(b, b.scalar(op.result_dtype(), 0), op.result_type().element);
}

}  // namespace

void register_broadcast_ops(Registry& ops) {
  for (const char* name : {"stablehlo.constant", "chlo.constant"}) {
    ops.add(name, constant, {.elementwise = true, .broadcast_shape = declared_shape});
  }
  ops.add("stablehlo.iota", iota<declared_shape>, {.broadcast_shape = declared_shape});
  ops.add("stablehlo.dynamic_iota", iota<shape_in_operand<0>>,
          {.broadcast_shape = shape_in_operand<0>});
  ops.add("stablehlo.broadcast", same_operand,
          {.harmless = {"broadcast_sizes"},
           .limits = "fixed sizes",
           .broadcast_shape = declared_shape});
  ops.add("stablehlo.broadcast_in_dim", broadcast_in_dim<declared_shape>,
          {.partwise = true, .broadcast_shape = declared_shape});
  ops.add("stablehlo.dynamic_broadcast_in_dim", broadcast_in_dim<shape_in_operand<1>>,
          {.partwise = true,
           .harmless = {"known_expanding_dimensions", "known_nonexpanding_dimensions"},
           .broadcast_shape = shape_in_operand<1>});
  ops.add("@AllocateBuffer", empty_buffer,
          {.limits = "fixed sizes", .broadcast_shape = declared_shape});
}

}  // namespace tensorferry::stablehlo

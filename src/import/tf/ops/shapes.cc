// Reading shapes, changing them, and making tensors of them.
#include "import/tf/edge.h"
#include "import/tf/importer.h"
#include "import/tf/registry.h"
#include "import/tf/wildcard.h"
#include "ir/axes.h"
#include "ir/families/indexing.h"

namespace tensorferry::tf {
namespace {

/// A real tensor, or a part of a complex one.
Value any_part(const SourceNode& node, int64_t position) {
  const Operand& operand = node.operand(position);
  return operand.kind == Operand::Kind::kComplex ? operand.parts.front() : operand.tensor();
}

Values shape(Builder& b, const SourceNode& node) {
  Values shapes;
  for (int64_t i = 0; i < node.input_count(); ++i) {
    shapes.push_back(b.vector(any_part(node, i).shape(), node.dtype("out_type", DataType::kInt32)));
  }
  return shapes;
}

/// The first operand, for ops to which only its elements matter. They can use those of a Squeeze
/// that was refused because its rank is not known.
Value elements(const SourceNode& node) {
  const Operand& operand = node.operand(0);
  const bool is_squeezed = operand.failed() && !operand.parts.empty() &&
                           operand.failure->origin.op == "Squeeze" &&
                           operand.failure->origin.name == Edge(node.def().inputs.front()).node;
  return is_squeezed ? operand.parts.front() : any_part(node, 0);
}

Value size(Builder& b, const SourceNode& node) {
  return b.scalar(node.dtype("out_type", DataType::kInt32), elements(node).size());
}

Value rank(Builder& b, const SourceNode& node) {
  return b.scalar(DType::kI32, any_part(node, 0).rank());
}

Value broadcast_args(Builder& b, const SourceNode& node) {
  return b.vector(broadcast_shapes(node.sizes(0), node.sizes(1)), node.input(0).dtype());
}

Value ensure_shape(Builder& b, const SourceNode& node) {
  const Value x = node.input(0);
  const auto& promised = node.list("shape").shapes;
  if (promised.empty() || !promised.front()) return x;
  Dims shape = to_dims(*promised.front());
  for (int64_t axis = 0; axis < std::min(x.rank(), std::ssize(shape)); ++axis) {
    if (shape[axis] == -1) shape[axis] = x.dim(axis);
  }
  return b.assume(x, shape);
}

Value reshape(Builder& b, const SourceNode& node) {
  const Value x = elements(node);
  return b.reshape(x, resolve_wildcard(b, node.dims(1, {.lower = -1}), x.shape()));
}

Value expand_dims(Builder& b, const SourceNode& node) {
  const Value x = node.input(0);
  const Dim given = node.dim(1);
  if (given.is_constant()) return b.unsqueeze(x, given.value());
  const Dim added = floor_mod(given, x.rank() + 1);
  const Dims sizes = chain({1}, x.shape(), {1});
  Dims shape;
  for (int64_t axis = 0; axis <= x.rank(); ++axis) {
    const Dim size = if_less(axis, added, sizes[axis + 1], if_less(added, axis, sizes[axis], 1));
    shape.push_back(b.opaque_size(size));
  }
  return b.reshape(x, shape);
}

Operand squeeze_all(Builder& b, const SourceNode& node, Value x) {
  Ints axes;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (x.dim(axis) == 1) {
      axes.push_back(axis);
    } else if (!never_equal(x.dim(axis), 1)) {
      Operand refused = node.importer().fail(
          {node.op(), node.def().name},
          Refusal(fmt::format("with no axes given, the result's rank depends on whether {} is 1",
                              x.dim(axis).str()),
                  "fix that size with --shape, or give tf.squeeze its axes"));
      refused.parts = {x};
      return refused;
    }
  }
  return b.squeeze(x, axes);
}

Operand squeeze(Builder& b, const SourceNode& node) {
  const Ints& axes = node.list("squeeze_dims").ints;
  return axes.empty() ? squeeze_all(b, node, node.input(0)) : b.squeeze(node.input(0), axes);
}

Value transpose(Builder& b, const SourceNode& node) {
  const Value x = node.input(0);
  if (const Tensor* order = node.input(1).constant()) return b.transpose(x, order->ints());
  if (x.rank() < 2) return x;
  const Value order = b.apply(Op::kFloorMod, b.reshape(node.input(1), {x.rank()}), x.rank());
  const Dims shape = b.dims_of(b.gather(b.vector(x.shape()), order, 0), {.lower = 0});
  const Value places = unravel(b, b.iota(x.size()), shape);
  const Value sources = ravel(b, b.gather(places, invert_order(b, order), 1), x.shape());
  return b.reshape(b.gather(b.flatten(x), sources, 0), shape);
}

Value fill(Builder& b, const SourceNode& node) {
  return b.broadcast_to(node.input(1), node.sizes(0));
}

Value zeros_like(Builder& b, const SourceNode& node) {
  return b.full(node.input(0).dtype(), node.input(0).shape(), 0);
}

Value ones_like(Builder& b, const SourceNode& node) {
  return b.full(node.input(0).dtype(), node.input(0).shape(), 1);
}

Value broadcast_to(Builder& b, const SourceNode& node) {
  return b.broadcast_to(node.input(0), node.sizes(1));
}

Value tile(Builder& b, const SourceNode& node) { return b.tile(node.input(0), node.sizes(1)); }

Value one_hot(Builder& b, const SourceNode& node) {
  const int64_t rank = node.input(0).rank() + 1;
  const int64_t axis = normalize_axis(node.integer("axis", -1), rank);
  const Dim depth = node.dim(1, {.lower = 0});
  const Value classes = b.reshape(b.iota(depth), chain({depth}, Dims(rank - 1 - axis, 1)));
  const Value indices = b.unsqueeze(b.cast(node.input(0), DType::kI64), axis);
  return b.select(b.equal(indices, classes), node.input(2), node.input(3));
}

}  // namespace

void register_shape_ops(Registry& ops) {
  ops.add("Shape", shape);
  ops.add("ShapeN", shape, {.outputs = "output*"});
  ops.add("Size", size, {.forwards_failures = true});
  ops.add("Rank", rank);
  ops.add("BroadcastArgs", broadcast_args);
  ops.add("EnsureShape", ensure_shape, {.partwise = true, .limits = "the check is dropped"});
  ops.add("Reshape", reshape, {.partwise = true, .forwards_failures = true});
  ops.add("ExpandDims", expand_dims, {.partwise = true});
  ops.add("Squeeze", squeeze,
          {.partwise = true,
           .limits = "without axes, it must be known which sizes are 1, unless a Reshape follows"});
  ops.add("Transpose", transpose, {.partwise = true});
  ops.add("Fill", fill, {.partwise = true});
  ops.add("ZerosLike", zeros_like, {.partwise = true});
  ops.add("OnesLike", ones_like);
  ops.add("BroadcastTo", broadcast_to, {.partwise = true});
  ops.add("Tile", tile, {.partwise = true});
  ops.add("OneHot", one_hot, {.partwise = true});
}

}  // namespace tensorferry::tf

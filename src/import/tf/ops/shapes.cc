// Reading shapes, changing them, and making tensors of them.
#include "import/lowering/shapes.h"
#include "import/lowering/arithmetic.h"
#include "import/lowering/indexing.h"
#include "import/tf/broadcasting.h"
#include "import/tf/edge.h"
#include "import/tf/ragged_variants.h"
#include "import/tf/registry.h"
#include "import/tf/variants.h"
#include "ir/axes.h"

namespace tensorferry::tf {
namespace {

Values shape(Builder& b, const SourceNode& node) {
  Values shapes;
  for (int64_t i = 0; i < node.input_count(); ++i) {
    const std::optional<Dims> packed = shape_of_packed_rows(b, node.operand(i));
    const Dims sizes = packed ? *packed : node.operand(i).any_part().shape();
    shapes.push_back(b.vector(sizes, node.dtype("out_type", DataType::kInt32)));
  }
  return shapes;
}

/// The first operand, for ops to which only its elements matter. They can use those of a Squeeze or
/// a Sum that was refused because its rank is not known.
Operand elements(const SourceNode& node) {
  const Operand& operand = node.operand(0);
  const bool lacks_rank = operand.failed() && !operand.parts.empty() &&
                          operand.failure->origin.name == Edge(node.def().inputs.front()).node;
  if (!lacks_rank) return operand;
  return {operand.parts.size() == 1 ? Operand::Kind::kTensor : Operand::Kind::kComplex,
          operand.parts};
}

Value size(Builder& b, const SourceNode& node) {
  return b.scalar(node.dtype("out_type", DataType::kInt32), elements(node).any_part().size());
}

Value rank(Builder& b, const SourceNode& node) {
  return b.scalar(DType::kI32, node.operand(0).any_part().rank());
}

Value broadcast_args(Builder& b, const SourceNode& node) {
  return b.vector(broadcast_shapes(node.sizes(0), node.sizes(1)), node.input(0).dtype());
}

Operands broadcast_gradient_args(Builder& b, const SourceNode& node) {
  const Dims first = node.sizes(0);
  return stretched_axes(b, first, node.sizes(1), node.input(0).dtype());
}

Value ensure_shape(Builder& b, const SourceNode& node) {
  const Value x = node.input(0);
  const auto& promised = node.list("shape").shapes;
  if (promised.empty() || !promised.front()) return x;
  Dims shape = to_dims(*promised.front());
  for (int64_t axis = 0; axis < std::min<int64_t>(x.rank(), std::ssize(shape)); ++axis) {
    if (shape[axis] == -1) shape[axis] = x.dim(axis);
  }
  return b.assume(x, shape);
}

Operand reshape(Builder& b, const SourceNode& node) {
  Operand x = elements(node);
  const Dims from = x.any_part().shape();
  const Dims shape = lowering::resolve_wildcard(b, node.dims(1, {.lower = -1}), from);
  if (x.kind != Operand::Kind::kComplex) return b.reshape(x.tensor(), shape);
  for (Value& each : x.parts) each = b.reshape(each, shape);
  return x;
}

Operand squeeze(Builder& b, const SourceNode& node) {
  const Value x = node.input(0);
  const Ints& axes = node.list("squeeze_dims").ints;
  if (!axes.empty()) return b.squeeze(x, axes);
  try {
    return lowering::squeeze_all(b, x);
  } catch (const Refusal& refusal) {
    Operand refused = node.import().fail({node.op(), node.def().name}, refusal);
    refused.parts = {x};
    return refused;
  }
}

Value fill(Builder& b, const SourceNode& node) {
  return b.broadcast_to(node.input(1), node.sizes(0));
}

Value ones_like(Builder& b, const SourceNode& node) {
  return b.full(node.input(0).dtype(), node.input(0).shape(), 1);
}

Value broadcast_to(Builder& b, const SourceNode& node) {
  return b.broadcast_to(node.input(0), node.sizes(1));
}

Value tile(Builder& b, const SourceNode& node) { return b.tile(node.input(0), node.sizes(1)); }

Value one_hot(Builder& b, const SourceNode& node) {
  return lowering::one_hot(b, node.input(0), node.dim(1, {.lower = 0}), node.input(2),
                           node.input(3), node.integer("axis", -1));
}

}  // namespace

void register_shape_ops(Registry& ops) {
  ops.add("Shape", shape);
  ops.add("ShapeN", shape, {.outputs = "output*"});
  ops.add("Size", size, {.forwards_failures = true});
  ops.add("Rank", rank);
  ops.add("BroadcastArgs", broadcast_args);
  ops.add("BroadcastGradientArgs", broadcast_gradient_args, {.outputs = "r0 r1"});
  ops.add("EnsureShape", ensure_shape, {.partwise = true, .limits = "the check is dropped"});
  ops.add("Reshape", reshape, {.forwards_failures = true});
  ops.add("ExpandDims", on_operands(lowering::unsqueeze), {.partwise = true});
  ops.add("Squeeze", squeeze,
          {.partwise = true,
           .limits = "without axes, it must be known which sizes are 1, unless a Reshape follows"});
  ops.add("Transpose", on_operands(lowering::transpose), {.partwise = true});
  ops.add("Fill", fill, {.partwise = true});
  ops.add("ZerosLike", or_zeros_like_variant(on_operands(lowering::zeros_like)),
          {.partwise = true});
  ops.add("OnesLike", ones_like);
  ops.add("BroadcastTo", broadcast_to, {.partwise = true});
  ops.add("Tile", tile, {.partwise = true});
  ops.add("OneHot", one_hot, {.partwise = true});
}

}  // namespace tensorferry::tf

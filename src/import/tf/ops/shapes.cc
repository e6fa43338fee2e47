// Reading shapes, changing them, and making tensors of them.
#include "import/tf/registry.h"
#include "ir/axes.h"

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

Value size(Builder& b, const SourceNode& node) {
  return b.scalar(node.dtype("out_type", DataType::kInt32), any_part(node, 0).size());
}

Value rank(Builder& b, const SourceNode& node) {
  return b.scalar(DType::kI32, any_part(node, 0).rank());
}

Value reshape(Builder& b, const SourceNode& node) {
  const Value x = node.input(0);
  const Dims given = node.dims(1, {.lower = -1});
  const bool has_wildcard = std::ranges::count(given, Dim(-1)) > 0;
  require(std::ranges::count(given, Dim(-1)) <= 1, "the shape has more than one -1");
  Dims shape = given;
  for (int64_t axis = 0; axis < std::ssize(given); ++axis) {
    // Only a size that was read from a tensor at run time can turn out to be -1.
    const Atom* atom = given[axis].as_atom();
    const bool may_be_wildcard = !has_wildcard && atom != nullptr &&
                                 atom->kind == Atom::Kind::kSymbol && atom->bounds.lower < 0;
    if (given[axis] != -1 && !may_be_wildcard) continue;
    Dim others = 1;
    for (const int64_t other : other_axes({axis}, std::ssize(given))) {
      others = others * (has_wildcard ? given[other] : max(given[other], 1));
    }
    shape[axis] = if_less(given[axis], 0, missing_factor(x.size(), others), given[axis]);
    if (may_be_wildcard) shape[axis] = b.opaque_size(shape[axis]);
  }
  return b.reshape(x, shape);
}

Value expand_dims(Builder& b, const SourceNode& node) {
  return b.unsqueeze(node.input(0), node.constant_integer(1));
}

Value squeeze(Builder& b, const SourceNode& node) {
  const Value x = node.input(0);
  Ints axes = node.list("squeeze_dims").ints;
  if (!axes.empty()) return b.squeeze(x, axes);
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (x.dim(axis) == 1) {
      axes.push_back(axis);
    } else if (!never_equal(x.dim(axis), 1)) {
      throw Refusal(fmt::format("with no axes given, the result's rank depends on whether {} is 1",
                                x.dim(axis).str()),
                    "fix that size with --shape, or give tf.squeeze its axes");
    }
  }
  return b.squeeze(x, axes);
}

Value transpose(Builder& b, const SourceNode& node) {
  return b.transpose(node.input(0), node.constant(1).ints());
}

Value fill(Builder& b, const SourceNode& node) {
  return b.broadcast_to(node.input(1), node.sizes(0));
}

Value zeros_like(Builder& b, const SourceNode& node) {
  return b.full(node.input(0).dtype(), node.input(0).shape(), 0);
}

Value broadcast_to(Builder& b, const SourceNode& node) {
  return b.broadcast_to(node.input(0), node.sizes(1));
}

Value tile(Builder& b, const SourceNode& node) { return b.tile(node.input(0), node.sizes(1)); }

Value range(Builder& b, const SourceNode& node) {
  const Dim count = max(ceil_div(node.dim(1) - node.dim(0), node.dim(2)), 0);
  return b.iota(count, node.input(0).dtype()) * node.input(2) + node.input(0);
}

}  // namespace

void register_shape_ops(Registry& ops) {
  ops.add("Shape", shape);
  ops.add("ShapeN", shape, {.outputs = "output*"});
  ops.add("Size", size);
  ops.add("Rank", rank);
  ops.add("Reshape", reshape, {.partwise = true});
  ops.add("ExpandDims", expand_dims, {.partwise = true});
  ops.add("Squeeze", squeeze, {.partwise = true});
  ops.add("Transpose", transpose, {.partwise = true});
  ops.add("Fill", fill, {.partwise = true});
  ops.add("ZerosLike", zeros_like, {.partwise = true});
  ops.add("BroadcastTo", broadcast_to, {.partwise = true});
  ops.add("Tile", tile, {.partwise = true});
  ops.add("Range", range);
}

}  // namespace tensorferry::tf

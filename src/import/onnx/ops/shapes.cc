// Ops that read shapes, or rearrange all elements.
#include "import/lowering/shapes.h"

#include <algorithm>

#include "import/onnx/axes.h"
#include "import/onnx/registry.h"
#include "ir/axes.h"

namespace tensorferry::onnx {
namespace {

Value shape_of(Builder& b, const SourceNode& node) {
  const Value x = node.input(0);
  const auto bound = [&](std::string_view name, int64_t usual) {
    const int64_t axis = node.integer(name, usual);
    return std::clamp<int64_t>(axis < 0 ? axis + x.rank() : axis, 0, x.rank());
  };
  return b.vector(part(x.shape(), bound("start", 0), bound("end", x.rank())));
}

Value size_in_elements(Builder& b, const SourceNode& node) {
  return b.scalar(DType::kI64, node.input(0).size());
}

/// A 0 stands for the input's size on that axis. A size that is computed from shapes is 0 only
/// along with the input, so it is taken as it is.
Dim size_or_copy(Builder& b, Dim size, Dim copied) {
  if (size == 0) return copied;
  const Atom* atom = size.as_atom();
  if (atom == nullptr || atom->kind != Atom::Kind::kSymbol || atom->bounds.lower >= 0) return size;
  const Value given = b.scalar(DType::kI64, size);
  return b.dims_of(b.select(b.equal(given, 0), copied, given), {.lower = -1}).front();
}

Value reshape(Builder& b, const SourceNode& node) {
  const Value x = node.input(0);
  Dims shape = node.dims(1, {.lower = -1});
  if (!node.flag("allowzero")) {
    for (int64_t axis = 0; axis < std::min<int64_t>(x.rank(), std::ssize(shape)); ++axis) {
      shape[axis] = size_or_copy(b, shape[axis], x.dim(axis));
    }
  }
  return b.reshape(x, lowering::resolve_wildcard(b, shape, x.shape()));
}

Value flatten(Builder& b, const SourceNode& node) {
  const Value x = node.input(0);
  const int64_t given = node.integer("axis", 1);
  const int64_t axis = given == x.rank() ? given : normalize_axis(given, x.rank());
  return b.reshape(x,
                   {product(part(x.shape(), 0, axis)), product(part(x.shape(), axis, x.rank()))});
}

Value squeeze(Builder& b, const SourceNode& node) {
  const Value x = node.input(0);
  const Value axes = node.list("axes", 1);
  if (!axes || axes.size() == 0) return lowering::squeeze_all(b, x);
  if (const Tensor* known = axes.constant()) return b.squeeze(x, known->ints());
  const Value stays = b.cast(~names_axis(b, axes, x.rank()), DType::kI32);
  const Value kept = b.top_k(stays, x.rank() - axes.size())[1];
  return b.reshape(x, b.dims_of(b.gather(b.vector(x.shape()), kept, 0), {.lower = 0}));
}

Value unsqueeze(Builder& b, const SourceNode& node) {
  Value x = node.input(0);
  const Value axes = node.list("axes", 1);
  require(static_cast<bool>(axes), "it names no axes");
  const int64_t rank = (axes.size() + x.rank()).value();
  if (const Tensor* known = axes.constant()) {
    Ints places = known->ints();
    for (int64_t& place : places) place = normalize_axis(place, rank);
    std::ranges::sort(places);
    for (const int64_t place : places) x = b.unsqueeze(x, place);
    return x;
  }
  const Value is_old = b.cast(~names_axis(b, axes, rank), DType::kI32);
  const Value sources = b.cumsum(is_old, 0) * is_old;
  return b.reshape(x,
                   b.dims_of(b.gather(b.vector(chain({1}, x.shape())), sources, 0), {.lower = 0}));
}

Value transpose(Builder& b, const SourceNode& node) {
  const Value x = node.input(0);
  Ints order = node.integers("perm");
  if (order.empty()) {
    order = axis_range(0, x.rank());
    std::ranges::reverse(order);
  }
  return b.transpose(x, order);
}

Value expand(Builder& b, const SourceNode& node) {
  const Value x = node.input(0);
  return b.broadcast_to(x, broadcast_shapes(x.shape(), node.sizes(1)));
}

Value tile(Builder& b, const SourceNode& node) { return b.tile(node.input(0), node.sizes(1)); }

/// Reads the channels as a matrix with so many rows, and transposes that.
Value shuffle_channels(Builder& b, Value images, Dim rows, Dim columns) {
  const Value matrices = b.reshape_axes(images, -1, 1, {rows, columns});
  return b.reshape(b.move_axis(matrices, -1, -2), images.shape());
}

/// In the mode CRD, the pixels of a block are neighbours among the channels.
auto trade_depth(Op op) {
  return [op](Builder& b, const SourceNode& node) {
    const int64_t block = node.integer("blocksize");
    require(block > 0, "the blocksize is {}", block);
    const Dim pixels = Dim(block) * block;
    const bool shuffles = node.choice("mode", {"DCR", "CRD"}) == "CRD";
    Value x = channels_last(b, node.input(0));
    if (shuffles && op == Op::kDepthToSpace) {
      x = shuffle_channels(b, x, floor_div(x.dim(-1), pixels), pixels);
    }
    x = lowering::depth_blocks(b, op, x, block);
    if (shuffles && op == Op::kSpaceToDepth)
      x = shuffle_channels(b, x, pixels, node.input(0).dim(1));
    return channels_first(b, x);
  };
}

}  // namespace

void register_shapes(Registry& ops) {
  ops.add("Shape", shape_of, {.takes_narrow = true});
  ops.add("Size", size_in_elements, {.takes_narrow = true});
  ops.add("Reshape", reshape);
  ops.add("Flatten", flatten);
  ops.add("Squeeze", squeeze);
  ops.add("Unsqueeze", unsqueeze);
  ops.add("Transpose", transpose);
  ops.add("Expand", expand);
  ops.add("Tile", tile, {.since = 6});
  ops.add("DepthToSpace", trade_depth(Op::kDepthToSpace));
  ops.add("SpaceToDepth", trade_depth(Op::kSpaceToDepth));
}

}  // namespace tensorferry::onnx

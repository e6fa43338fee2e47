// Cutting tensors apart and putting them together.
#include "import/tf/registry.h"
#include "import/tf/strided_slice.h"
#include "ir/axes.h"

namespace tensorferry::tf {
namespace {

Value strided_slice(Builder& b, const SourceNode& node) {
  return take_selection(b, node.input(0), strided_selection(node, node.input(0).shape()));
}

Value slice(Builder& b, const SourceNode& node) {
  const Value x = node.input(0);
  const Dims start = node.sizes(1);
  Dims size = node.dims(2, {.lower = -1});
  require(start.size() == x.rank() && size.size() == x.rank(), "begin and size do not fit {}",
          to_string(x.type()));
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    size[axis] = if_less(size[axis], 0, x.dim(axis) - start[axis], size[axis]);
  }
  return b.slice(x, start, size);
}

Values split_by(Builder& b, Value x, int64_t axis, const Dims& sizes) {
  Values pieces;
  Dim start = 0;
  for (const Dim size : sizes) {
    pieces.push_back(b.slice_axis(x, axis, start, size));
    start = start + size;
  }
  return pieces;
}

Values split_evenly(Builder& b, const SourceNode& node) {
  const Value x = node.input(1);
  const int64_t axis = node.constant_integer(0);
  const int64_t count = node.integer("num_split");
  return split_by(b, x, axis, Dims(count, floor_div(x.dim(axis), count)));
}

Values split_unevenly(Builder& b, const SourceNode& node) {
  const Value x = node.input(0);
  const int64_t axis = node.constant_integer(2);
  Dims sizes = node.dims(1, {.lower = -1});
  const Dim rest = x.dim(axis) - std::accumulate(sizes.begin(), sizes.end(), Dim(1));
  for (Dim& size : sizes) size = if_less(size, 0, rest, size);
  return split_by(b, x, axis, sizes);
}

Values unpack(Builder& b, const SourceNode& node) {
  Values pieces;
  for (int64_t i = 0; i < node.integer("num"); ++i) {
    pieces.push_back(b.take(node.input(0), node.integer("axis", 0), i));
  }
  return pieces;
}

Value pack(Builder& b, const SourceNode& node) {
  return b.stack(node.inputs(0, node.input_count()), node.integer("axis", 0));
}

Value concat(Builder& b, const SourceNode& node) {
  const int64_t last = node.input_count() - 1;
  if (node.op() == "Concat") return b.concat(node.inputs(1, last + 1), node.constant_integer(0));
  return b.concat(node.inputs(0, last), node.constant_integer(last));
}

Value pad(Builder& b, const SourceNode& node) {
  Dims low;
  Dims high;
  const Dims amounts = node.sizes(1);
  for (size_t i = 0; i < amounts.size(); ++i) (i % 2 == 0 ? low : high).push_back(amounts[i]);
  if (node.op() == "MirrorPad") {
    return b.make(Op::kMirrorPad, {node.input(0)},
                  {{"low", low}, {"high", high}, {"symmetric", node.text("mode") == "SYMMETRIC"}});
  }
  return b.pad(node.input(0), low, high, node.op() == "PadV2" ? Arg(node.input(2)) : Arg(0));
}

Value roll(Builder& b, const SourceNode& node) {
  Value x = node.input(0);
  const Dims shifts = node.dims(1);
  const Ints axes = node.constant(2).ints();
  require(shifts.size() == axes.size(), "shifts and axes differ in number");
  for (size_t i = 0; i < axes.size(); ++i) {
    const Dim size = x.dim(axes[i]);
    const Dim moved = floor_mod(shifts[i], max(size, 1));
    const Values halves = split_by(b, x, axes[i], {size - moved, moved});
    x = b.concat({halves[1], halves[0]}, axes[i]);
  }
  return x;
}

Value reverse(Builder& b, const SourceNode& node) {
  return b.reverse(node.input(0), node.constant(1).ints());
}

Value gather(Builder& b, const SourceNode& node) {
  require(node.integer("batch_dims", 0) == 0, "batch_dims is not supported");
  return b.gather(node.input(0), node.input(1), node.constant_integer(2));
}

}  // namespace

void register_slicing_ops(Registry& ops) {
  const OpTraits linear{.partwise = true};
  const OpTraits linear_list{.outputs = "output*", .partwise = true};
  ops.add("StridedSlice", strided_slice, linear);
  ops.add("Slice", slice, linear);
  ops.add("Split", split_evenly, linear_list);
  ops.add("SplitV", split_unevenly, linear_list);
  ops.add("Unpack", unpack, linear_list);
  ops.add("Pack", pack, linear);
  ops.add({"Concat", "ConcatV2"}, concat, linear);
  ops.add({"Pad", "PadV2", "MirrorPad"}, pad, linear);
  ops.add("Roll", roll, linear);
  ops.add("ReverseV2", reverse, linear);
  ops.add("GatherV2", gather, linear);
}

}  // namespace tensorferry::tf

// Cutting tensors apart and putting them together.
#include "import/lowering/slicing.h"
#include "import/lowering/shapes.h"
#include "import/tf/registry.h"
#include "ir/axes.h"
#include "ir/families/indexing.h"

namespace tensorferry::tf {
namespace {

lowering::StridedSelection strided_selection(const SourceNode& node, const Dims& shape) {
  return lowering::strided_selection(
      {node.dims(1), node.dims(2), node.dims(3), node.integer("begin_mask", 0),
       node.integer("end_mask", 0), node.integer("ellipsis_mask", 0),
       node.integer("new_axis_mask", 0), node.integer("shrink_axis_mask", 0)},
      shape);
}

Value strided_slice(Builder& b, const SourceNode& node) {
  return lowering::take_selection(b, node.input(0), strided_selection(node, node.input(0).shape()));
}

Value strided_slice_grad(Builder& b, const SourceNode& node) {
  const Dims shape = node.sizes(0);
  return lowering::spread_selection(b, node.input(4), strided_selection(node, shape), shape);
}

Value strided_slice_update(Builder& b, const SourceNode& node) {
  const Value x = node.input(0);
  const lowering::StridedSelection selection = strided_selection(node, x.shape());
  const auto spread = [&](Value values) {
    return lowering::spread_selection(b, values, selection, x.shape());
  };
  return b.select(spread(b.scalar(DType::kBool, 1)), spread(node.input(4)), x);
}

Value slice(Builder& b, const SourceNode& node) {
  const Dims start = node.sizes(1);
  return lowering::slice(b, node.input(0), start, node.dims(2, {.lower = -1}));
}

Values split_evenly(Builder& b, const SourceNode& node) {
  return lowering::split_evenly(b, node.input(1), node.dim(0), node.integer("num_split"));
}

Values split_unevenly(Builder& b, const SourceNode& node) {
  const Dims sizes = node.dims(1, {.lower = -1});
  return lowering::split_unevenly(b, node.input(0), node.dim(2), sizes);
}

Values unpack(Builder& b, const SourceNode& node) {
  return lowering::unstack(b, node.input(0), node.integer("axis", 0), node.integer("num"));
}

Value pack(Builder& b, const SourceNode& node) {
  return b.stack(node.inputs(0, node.input_count()), node.integer("axis", 0));
}

Values concat(Builder& b, const SourceNode& node) {
  const int64_t last = node.input_count() - 1;
  const bool axis_first = node.op() == "Concat";
  const Values parts = axis_first ? node.inputs(1, last + 1) : node.inputs(0, last);
  require(!parts.empty(), "there is nothing to concatenate");
  const int64_t rank = parts.front().rank();
  const auto fits = [&](int64_t axis) {
    const Ints others = other_axes({axis}, rank);
    return std::ranges::all_of(parts, [&](Value piece) {
      return std::ranges::none_of(others, [&](int64_t other) {
        return never_equal(piece.dim(other), parts.front().dim(other));
      });
    });
  };
  const auto join = [&](int64_t axis) { return Values{b.concat(parts, axis)}; };
  return lowering::along_axis(b, node.dim(axis_first ? 0 : last), rank, join, fits);
}

/// 1 if `named`, which may count from the end, is `axis`; otherwise 0.
Dim is_axis(Dim named, int64_t axis, int64_t rank) {
  if (named.is_constant()) return normalize_axis(named.value(), rank) == axis ? 1 : 0;
  return 1 - min(floor_mod(named - axis, rank), 1);
}

/// Where each part starts in a concatenation of tensors of these shapes.
Values concat_offsets(Builder& b, const SourceNode& node) {
  Dims start(node.sizes(1).size(), 0);
  const int64_t rank = std::ssize(start);
  Values starts;
  for (int64_t i = 1; i < node.input_count(); ++i) {
    starts.push_back(b.vector(start, node.input(i).dtype()));
    require(node.sizes(i).size() == start.size(), "the parts have different ranks");
    for (int64_t axis = 0; axis < rank; ++axis) {
      start[axis] = start[axis] + node.sizes(i)[axis] * is_axis(node.dim(0), axis, rank);
    }
  }
  return starts;
}

Value pad(Builder& b, const SourceNode& node) {
  const auto [low, high] = lowering::low_and_high(node.sizes(1));
  if (node.op() == "MirrorPad") {
    return lowering::mirror_pad(b, node.input(0), low, high, node.text("mode") == "SYMMETRIC");
  }
  return b.pad(node.input(0), low, high, node.op() == "PadV2" ? Arg(node.input(2)) : Arg(0));
}

/// Adds each margin, mirrored, to the cells that it was copied from.
Value mirror_pad_grad(Builder& b, const SourceNode& node) {
  const auto [low, high] = lowering::low_and_high(node.sizes(1));
  const int64_t skip = node.text("mode") == "SYMMETRIC" ? 0 : 1;
  Value x = node.input(0);
  require(high.size() == x.rank(), "the paddings do not fit {}", to_string(x.type()));
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const Dim size = x.dim(axis) - low[axis] - high[axis];
    const Value cells = b.iota(size);
    Value sum = b.slice_axis(x, axis, low[axis], size);
    const auto add_margin = [&](Dim start, Dim count, Value places) {
      if (count == 0) return;
      const Value is_copy = b.less_equal(0, places) & b.less(places, count);
      sum = sum + gather_or(b, x, places + start, is_copy, axis, 0);
    };
    add_margin(0, low[axis], low[axis] - 1 + skip - cells);
    add_margin(low[axis] + size, high[axis], size - 1 - skip - cells);
    x = sum;
  }
  return x;
}

Value roll(Builder& b, const SourceNode& node) {
  Value x = node.input(0);
  const Dims shifts = node.dims(1);
  const Dims axes = node.dims(2);
  require(shifts.size() == axes.size(), "shifts and axes differ in number");
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    Dim shift = 0;
    for (size_t i = 0; i < axes.size(); ++i) {
      shift = shift + shifts[i] * is_axis(axes[i], axis, x.rank());
    }
    const Dim size = x.dim(axis);
    const Dim moved = floor_mod(shift, max(size, 1));
    const Values halves = lowering::split_by(b, x, axis, {size - moved, moved});
    x = b.concat({halves[1], halves[0]}, axis);
  }
  return x;
}

Value reverse_sequence(Builder& b, const SourceNode& node) {
  return lowering::reverse_sequences(b, node.input(0), node.input(1), node.integer("batch_dim", 0),
                                     node.integer("seq_dim"));
}

}  // namespace

void register_slicing_ops(Registry& ops) {
  const OpTraits linear{.partwise = true};
  const OpTraits linear_list{.outputs = "output*", .partwise = true};
  ops.add("StridedSlice", strided_slice, linear);
  ops.add("StridedSliceGrad", strided_slice_grad, linear);
  ops.add("TensorStridedSliceUpdate", strided_slice_update, linear);
  ops.add("Slice", slice, linear);
  ops.add("Split", split_evenly, linear_list);
  ops.add("SplitV", split_unevenly, linear_list);
  ops.add("Unpack", unpack, linear_list);
  ops.add("Pack", pack, linear);
  ops.add({"Concat", "ConcatV2"}, concat, linear);
  ops.add({"Pad", "PadV2", "MirrorPad"}, pad, linear);
  ops.add("MirrorPadGrad", mirror_pad_grad, linear);
  ops.add("ConcatOffset", concat_offsets, {.outputs = "offset*"});
  ops.add("Roll", roll, linear);
  ops.add("Reverse", on_operands(lowering::reverse_flagged), linear);
  ops.add("ReverseV2", on_operands(lowering::reverse), linear);
  ops.add("ReverseSequence", reverse_sequence, linear);
}

}  // namespace tensorferry::tf

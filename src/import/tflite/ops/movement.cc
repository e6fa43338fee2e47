// Reshaping, cutting, joining, padding and resizing.
#include "import/lowering/arithmetic.h"
#include "import/lowering/hlo/slices.h"
#include "import/lowering/images.h"
#include "import/lowering/shapes.h"
#include "import/lowering/slicing.h"
#include "import/tflite/builtins.h"
#include "ir/axes.h"
#include "ir/families/spatial.h"

namespace tensorferry::tflite {
namespace {

Value shape(Builder& b, const Operation& op) {
  return b.vector(op.operand(0).any_part().shape(), op.result_dtype());
}

Value rank(Builder& b, const Operation& op) {
  return b.scalar(DType::kI32, op.operand(0).any_part().rank());
}

Value broadcast_args(Builder& b, const Operation& op) {
  return b.vector(broadcast_shapes(op.sizes(0), op.sizes(1)), op.input(0).dtype());
}

Value fill(Builder& b, const Operation& op) { return b.broadcast_to(op.input(1), op.sizes(0)); }

/// Old files have the shape among the options, where [0] means a scalar.
Value reshape(Builder& b, const Operation& op) {
  Value sizes = op.optional_input(1);
  if (!sizes || sizes.rank() != 1 || !is_index(sizes.dtype())) {
    const Ints listed = op.options().integers(ReshapeSlot::kShape);
    sizes = b.vector(listed == Ints{0} ? Dims() : to_dims(listed));
  }
  const Value x = op.input(0);
  return b.reshape(x, lowering::resolve_wildcard(b, b.dims_of(sizes, {.lower = -1}), x.shape()));
}

Value squeeze(Builder& b, const Operation& op) {
  const Ints axes = op.options().integers(SqueezeSlot::kAxes);
  return axes.empty() ? lowering::squeeze_all(b, op.input(0)) : b.squeeze(op.input(0), axes);
}

Value broadcast_to(Builder& b, const Operation& op) {
  return b.broadcast_to(op.input(0), op.sizes(1));
}

Value tile(Builder& b, const Operation& op) { return b.tile(op.input(0), op.sizes(1)); }

Value reverse_sequence(Builder& b, const Operation& op) {
  return lowering::reverse_sequences(b, op.input(0), op.input(1),
                                     op.options().integer(ReverseSequenceSlot::kBatchAxis),
                                     op.options().integer(ReverseSequenceSlot::kTimeAxis));
}

Value slice(Builder& b, const Operation& op) {
  const Dims start = op.sizes(1);
  return lowering::slice(b, op.input(0), start, op.dims(2, {.lower = -1}));
}

Value strided_slice(Builder& b, const Operation& op) {
  using Slot = StridedSliceSlot;
  const TrackedOptions& options = op.options();
  const Value end = options.flag(Slot::kEndIsSize) ? op.input(1) + op.input(2) : op.input(2);
  const lowering::StridedIndices indices{op.dims(1),
                                         b.dims_of(end),
                                         op.dims(3),
                                         options.integer(Slot::kBeginMask),
                                         options.integer(Slot::kEndMask),
                                         options.integer(Slot::kEllipsisMask),
                                         options.integer(Slot::kNewAxisMask),
                                         options.integer(Slot::kShrinkAxisMask)};
  const Value x = op.input(0);
  return lowering::take_selection(b, x, lowering::strided_selection(indices, x.shape()));
}

Values split_evenly(Builder& b, const Operation& op) {
  return lowering::split_evenly(b, op.input(1), op.dim(0), op.options().integer(SplitSlot::kCount));
}

Values split_unevenly(Builder& b, const Operation& op) {
  const Dims sizes = op.dims(1, {.lower = -1});
  return lowering::split_unevenly(b, op.input(0), op.dim(2), sizes);
}

Values unpack(Builder& b, const Operation& op) {
  return lowering::unstack(b, op.input(0), op.options().integer(PackSlot::kAxis),
                           op.options().integer(PackSlot::kCount));
}

Value pack(Builder& b, const Operation& op) {
  return b.stack(op.inputs(0, op.input_count()), op.options().integer(PackSlot::kAxis));
}

Value concatenation(Builder& b, const Operation& op) {
  require(op.input_count() > 0, "there is nothing to concatenate");
  return b.concat(op.inputs(0, op.input_count()), op.options().integer(ConcatenationSlot::kAxis));
}

Value pad(Builder& b, const Operation& op) {
  const Arg filler = op.has_input(2) ? Arg(b.reshape(op.input(2), {})) : Arg(0);
  const auto [low, high] = lowering::low_and_high(op.sizes(1));
  return b.pad(op.input(0), low, high, filler);
}

Value mirror_pad(Builder& b, const Operation& op) {
  const auto [low, high] = lowering::low_and_high(op.sizes(1));
  return lowering::mirror_pad(b, op.input(0), low, high,
                              op.options().choice(MirrorPadSlot::kIsSymmetric, 1) == 1);
}

/// Puts `gap` fillers between neighbours.
Value spread(Builder& b, Value x, int64_t axis, Dim gap, Value filler) {
  const Dim size = x.dim(axis);
  const Value padded = b.pad_axis(b.unsqueeze(x, axis + 1), axis + 1, 0, gap, filler);
  return b.slice_axis(b.reshape_axes(padded, axis, 2, {size * (gap + 1)}), axis, 0,
                      max(size * (gap + 1) - gap, 0));
}

Value dilate(Builder& b, const Operation& op) {
  Value x = op.input(0);
  const Dims steps = op.dims(1, {.lower = 1});
  require(steps.size() == x.rank(), "the dilations do not fit {}", to_string(x.type()));
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    x = spread(b, x, axis, steps[axis] - 1, b.reshape(op.input(2), {}));
  }
  return x;
}

Value stablehlo_pad(Builder& b, const Operation& op) {
  Value x = op.input(0);
  const Value filler = b.reshape(op.input(1), {});
  const auto amounts = [&](int slot) {
    Ints found = op.options().integers<int64_t>(slot);
    require(found.size() == x.rank(), "the padding does not fit {}", to_string(x.type()));
    return found;
  };
  const Ints low = amounts(StablehloPadSlot::kLow);
  const Ints high = amounts(StablehloPadSlot::kHigh);
  const Ints gaps = amounts(StablehloPadSlot::kGaps);
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    x = pad_or_crop(b, spread(b, x, axis, gaps[axis], filler), axis, low[axis], high[axis], filler);
  }
  return x;
}

Value dynamic_update_slice(Builder& b, const Operation& op) {
  const Value x = op.input(0);
  return lowering::hlo::dynamic_update_slice(b, x, op.input(1),
                                             lowering::hlo::starts_in(b, op.input(2), x.rank()));
}

Translator depth_blocks(Op kind) {
  return [kind](Builder& b, const Operation& op) {
    return lowering::depth_blocks(b, kind, op.input(0), op.options().integer(BlockSlot::kSize));
  };
}

Translator batch_blocks(Op kind) {
  return [kind](Builder& b, const Operation& op) {
    const Dims block = op.dims(1, {.lower = 1});
    return lowering::batch_blocks(b, kind, op.input(0), block, op.sizes(2));
  };
}

template <typename Slot>
Translator resize_by(Interpolation interpolation) {
  return [interpolation](Builder& b, const Operation& op) {
    const Alignment alignment = lowering::alignment_from(
        op.options().flag(Slot::kAlignsCorners), op.options().flag(Slot::kHalfPixelCenters));
    return lowering::resize_image(b, op.input(0), op.dims(1, {.lower = 1}), interpolation,
                                  alignment);
  };
}

}  // namespace

void register_movement_ops(Builtins& ops) {
  ops.add("SHAPE", shape, {.sees = Sees::kEither, .harmless = {IndexSlot::kType}});
  ops.add("RANK", rank, {.sees = Sees::kEither});
  ops.add("BROADCAST_ARGS", broadcast_args);
  ops.add("RANGE", on_operands(lowering::range));
  ops.add("FILL", fill, moves());

  ops.add("RESHAPE", reshape, moves({ReshapeSlot::kShape}));
  ops.add("SQUEEZE", squeeze, moves());
  ops.add("EXPAND_DIMS", on_operands(lowering::unsqueeze), moves());
  ops.add("TRANSPOSE", on_operands(lowering::transpose), moves());
  ops.add("BROADCAST_TO", broadcast_to, moves());
  ops.add("TILE", tile, moves());
  ops.add("REVERSE_V2", on_operands(lowering::reverse), moves());
  ops.add("REVERSE_SEQUENCE", reverse_sequence, moves());

  ops.add("SLICE", slice, moves());
  ops.add("STRIDED_SLICE", strided_slice, moves());
  ops.add("SPLIT", split_evenly, moves());
  ops.add("SPLIT_V", split_unevenly, moves({SplitSlot::kCount}));
  ops.add("UNPACK", unpack, moves());
  ops.add("PACK", pack, moves({PackSlot::kCount}));
  ops.add("CONCATENATION", concatenation,
          {.partwise = true, .activation_slot = ConcatenationSlot::kActivation});
  ops.add("DYNAMIC_UPDATE_SLICE", dynamic_update_slice, moves());

  ops.add("PAD", pad, {.partwise = true});
  ops.add("PADV2", pad, {.partwise = true});
  ops.add("MIRROR_PAD", mirror_pad, moves());
  ops.add("STABLEHLO_PAD", stablehlo_pad, moves());
  ops.add("DILATE", dilate, moves());

  ops.add("SPACE_TO_DEPTH", depth_blocks(Op::kSpaceToDepth), moves());
  ops.add("DEPTH_TO_SPACE", depth_blocks(Op::kDepthToSpace), moves());
  ops.add("SPACE_TO_BATCH_ND", batch_blocks(Op::kSpaceToBatch), {.partwise = true});
  ops.add("BATCH_TO_SPACE_ND", batch_blocks(Op::kBatchToSpace), moves());
  // The first files also had the size among the options.
  ops.add("RESIZE_BILINEAR", resize_by<ResizeBilinearSlot>(Interpolation::kLinear),
          {.harmless = {ResizeBilinearSlot::kHeight, ResizeBilinearSlot::kWidth}});
  ops.add("RESIZE_NEAREST_NEIGHBOR", resize_by<ResizeNearestSlot>(Interpolation::kNearest),
          moves());
}

}  // namespace tensorferry::tflite

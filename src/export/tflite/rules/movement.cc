#include "export/common/ranks.h"
#include "export/common/slice_bounds.h"
#include "export/tflite/rules.h"
#include "ir/axes.h"

namespace tensorferry::tflite {
namespace {

template <int64_t kMostAxes>
Values adapt_movement_rank(Builder& b, const Node& node) {
  return fit_rank(b, node, {.most = kMostAxes});
}

Ids emit_reshape(Emitter& e, const Node& node) {
  return {e.reshape(e.id(node.input(0)), node.type().shape)};
}

Ids with_sizes(Emitter& e, const Node& node, const Dims& sizes) {
  return {e.op(find_rule(node.op)->builtin, {e.id(node.input(0)), e.vector(sizes)}, node.type())};
}

Ids emit_transpose(Emitter& e, const Node& node) {
  return with_sizes(e, node, to_dims(node.as<TransposeAttrs>().perm));
}

Ids emit_broadcast(Emitter& e, const Node& node) {
  // The only strings that get here are empty tensors.
  if (node.type().dtype == DType::kString) return emit_reshape(e, node);
  return with_sizes(e, node, node.type().shape);
}

Ids emit_tile(Emitter& e, const Node& node) {
  return with_sizes(e, node, node.as<TileAttrs>().multiples);
}

/// Constant bounds and masks keep the result from being a dynamic tensor.
Ids emit_strided_slice(Emitter& e, const Node& node) {
  const Value x = node.input(0);
  const Ints& steps = node.as<SliceAttrs>().step;
  Dims starts;
  Dims ends;
  int32_t open_ends = 0;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const Dim start = node.as<SliceAttrs>().start[axis];
    const Dim size = node.type().shape[axis];
    Dim end = start + size * steps[axis];
    // XNNPACK takes constant bounds, and then fails on an empty result in a loop.
    if (!e.is_in_region() || always_le(1, size) || end.is_constant()) {
      end = as_slice_bound(end, x.dim(axis));
    }
    if (end == Bounds::kNoUpper) open_ends |= 1 << axis;
    starts.push_back(as_slice_bound(start, x.dim(axis)));
    ends.push_back(end == Bounds::kNoUpper ? 0 : end);
  }
  return {e.op(Builtin::kStridedSlice,
               {e.id(x), e.vector(starts), e.vector(ends), e.vector(to_dims(steps))}, node.type(),
               {{StridedSliceSlot::kBeginMask, 0}, {StridedSliceSlot::kEndMask, open_ends}})};
}

Ids emit_slice(Emitter& e, const Node& node) {
  const Dims& start = node.as<SliceAttrs>().start;
  // Other runtimes take a computed start only in SLICE.
  const bool is_plain = (is_static(start) || !e.profile().is_litert()) &&
                        is_static(node.type().shape) &&
                        node.as<SliceAttrs>().step == Ints(start.size(), 1);
  if (!is_plain) return emit_strided_slice(e, node);
  return {e.op(Builtin::kSlice, {e.id(node.input(0)), e.vector(start), e.vector(node.type().shape)},
               node.type())};
}

Ids emit_reverse(Emitter& e, const Node& node) {
  Id x = e.id(node.input(0));
  const Dims& shape = node.type().shape;
  for (const int64_t axis : node.as<AxesAttrs>().axes) {
    const Dim inner = product(part(shape, axis + 1, std::ssize(shape)));
    if (shape.size() <= 4 && always_lt(0, inner)) {
      x = e.op(Builtin::kReverse, {e.reshape(x, shape), e.vector({axis})}, node.type());
      continue;
    }
    // The kernel takes an inner size of 0 for 1, and crashes unless the outer size is 0 too.
    const Type around{node.type().dtype,
                      {product(part(shape, 0, axis)) * min(inner, 1), shape[axis], inner}};
    x = e.op(Builtin::kReverse, {e.reshape(x, around.shape), e.vector({1})}, around);
  }
  return {e.reshape(x, shape)};
}

Id paddings_of(Emitter& e, const Node& node) {
  const int64_t rank = node.input(0).rank();
  Dims pairs;
  for (int64_t axis = 0; axis < rank; ++axis) {
    pairs.insert(pairs.end(), {node.as<PadAttrs>().low[axis], node.as<PadAttrs>().high[axis]});
  }
  return e.sizes({rank, 2}, pairs);
}

bool is_all_zero_bits(Value x) {
  return x.constant() != nullptr &&
         x.constant()->bytes().view().find_first_not_of('\0') == std::string_view::npos;
}

/// PAD fills with zeros, or in a quantized tensor with what stands for zero.
Ids emit_pad(Emitter& e, const Node& node) {
  const Ids inputs{e.id(node.input(0)), paddings_of(e, node)};
  const Value filler = node.input(1);
  const Ints zero_points = e.label(inputs[0]).zero_points;
  const bool is_zero = zero_points.empty() ? is_all_zero_bits(filler)
                                           : filler.single_number() == zero_points.front();
  if (is_zero) return {e.op(Builtin::kPad, inputs, node.type())};
  return {e.op(Builtin::kPadV2, chain(inputs, {e.id(node.input(1))}), node.type())};
}

Ids emit_mirror_pad(Emitter& e, const Node& node) {
  return {e.op(
      Builtin::kMirrorPad, {e.id(node.input(0)), paddings_of(e, node)}, node.type(),
      {{MirrorPadSlot::kIsSymmetric, static_cast<int8_t>(node.as<PadAttrs>().symmetric.value())}})};
}

Ids emit_concat(Emitter& e, const Node& node) {
  return {e.op(Builtin::kConcatenation, e.ids(node.inputs), node.type(),
               {{ConcatenationSlot::kAxis, field(node.as<AxisAttrs>().axis)}})};
}

Ids emit_iota(Emitter& e, const Node& node) {
  return {e.cast(e.range(node.type().shape.front()), DType::kI64)};
}

}  // namespace

void add_movement_rules(Rules& rules) {
  using enum Builtin;
  constexpr DTypes kPaddable = kMovableQuantized & ~kBool;
  rules[Op::kReshape] = {kReshape, kAnyDType, emit_reshape};
  rules[Op::kTranspose] = {kTranspose, kMovableQuantized, emit_transpose, nullptr,
                           adapt_movement_rank<6>};
  rules[Op::kBroadcast] = {kBroadcastTo, kMovableQuantized, emit_broadcast, nullptr,
                           adapt_movement_rank<8>};
  rules[Op::kSlice] = {kSlice, kMovableQuantized, emit_slice, nullptr, adapt_movement_rank<5>};
  rules[Op::kReverse] = {kReverse, kMovableQuantized, emit_reverse};
  rules[Op::kPad] = {kPad, kPaddable, emit_pad, nullptr, adapt_movement_rank<5>};
  rules[Op::kMirrorPad] = {kMirrorPad, kPaddable, emit_mirror_pad, nullptr, adapt_movement_rank<5>};
  rules[Op::kTile] = {kTile, kMovableBytes, emit_tile};
  rules[Op::kConcat] = {kConcatenation, kMovableQuantized, emit_concat};
  rules[Op::kIota] = {kRange, kAnyDType, emit_iota};
}

}  // namespace tensorferry::tflite

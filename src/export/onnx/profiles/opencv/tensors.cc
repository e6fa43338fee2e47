// Moves, scatters, reductions and layers.
#include <algorithm>
#include <array>

#include "export/onnx/profiles/opencv/parts.h"
#include "export/onnx/profiles/workarounds.h"
#include "ir/axes.h"
#include "ir/extremes.h"
#include "ir/families/recurrent.h"
#include "ir/families/spatial.h"
#include "ir/op_info.h"

namespace tensorferry::onnx::opencv {
namespace {

constexpr std::array kExactFactors{1, 2, 4, 8, 16, 32};

/// It adds the step to the length in int32.
Values adapt_slice(Builder& b, const Node& node) {
  constexpr int64_t kLongestStep = 1 << 30;
  Ints steps = node.as<SliceAttrs>().step;
  std::ranges::replace_if(steps, [](int64_t step) { return step > kLongestStep; }, 1);
  if (steps == node.as<SliceAttrs>().step) return {};
  return b.make_all(node.op, node.inputs, node.attrs.with(&SliceAttrs::step, steps));
}

/// A Slice cannot start at the end of an empty axis.
Values adapt_reverse(Builder& b, const Node& node) {
  Value x = node.input(0);
  const Ints& axes = node.as<AxesAttrs>().axes;
  if (always_lt(0, product(pick(x.shape(), axes)))) return {};
  for (const int64_t axis : axes) x = b.gather(x, (x.dim(axis) - 1) - b.iota(x.dim(axis)), axis);
  return {x};
}

/// A negative int8 filler is read as unsigned.
bool can_pad(const Node& node, DType dtype, int /*opset*/) {
  constexpr int64_t kMostAxes = 5;
  return node.input(0).rank() <= kMostAxes &&
         (dtype != DType::kI8 || node.input(1).single_number().value_or(-1) >= 0);
}

/// Ops along axes fail on no elements, and CumSum kills the process. So an axis that turns out
/// empty gets one neutral element. That takes a copy, which the layers of a network are spared.
Values on_some_elements(Builder& b, const Node& node) {
  if (Values usual = usual_form(b, node); !usual.empty()) return usual;
  Value x = node.input(0);
  if (node.has(NodeFlag::kAxisPadded) || always_lt(0, x.size())) return {};
  if (node.op != Op::kCumSum && product_before(x) != nullptr) return {};
  const bool gives_value = node.is(Trait::kReduction) && !node.is(Trait::kFindsIndex);
  const Value neutral =
      gives_value ? b.constant(reduction_of_nothing(node.op, x.dtype())) : b.scalar(x.dtype(), 0);
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    Dims spare = x.shape();
    spare[axis] = max(x.dim(axis), 1) - x.dim(axis);
    x = b.concat({x, b.broadcast_to(neutral, spare)}, axis);
  }
  const Value result = b.make(node.op, {x}, node.attrs.with(NodeFlag::kAxisPadded));
  return {b.slice(result, Dims(x.rank(), 0), node.type().shape)};
}

/// It multiplies by the rounded inverse of the scale, which puts some copies in the pixel before.
bool can_resize(const Node& node, DType dtype, int opset) {
  if (!usually_supports(node, dtype, opset)) return false;
  const auto& [sizes, interpolation, alignment] = node.as<ResizeAttrs>();
  const Dims from = spatial_sizes(node.input(0), node.has(NodeFlag::kChannelsFirst));
  return interpolation != Interpolation::kNearest ||
         std::ranges::equal(from, sizes, [](Dim source, Dim result) {
           return std::ranges::any_of(kExactFactors,
                                      [&](int64_t factor) { return source * factor == result; });
         });
}

/// The usual form of an integer sum or product needs the kernel at most for a count.
bool has_integers(const Node& node) { return is_integer(data_dtype(node)); }

/// It has no other activations, and pays no heed to lengths.
bool can_recur(const Node& node, DType dtype, int opset) {
  return is_plain_layer(node, dtype, opset) && !Recurrent::of(node).lengths;
}

/// Without an initial state, a GRU keeps the batch size of its first run.
Values adapt_recurrent(Builder& b, const Node& node) {
  Recurrent layer = Recurrent::of(node);
  for (Value& initial : layer.initial) initial = b.broadcast_to(initial, node.types[1].shape);
  if (layer.inputs() == node.inputs) return usual_form(b, node);
  return b.make_all(node.op, layer.inputs(), node.attrs);
}

}  // namespace

void change_tensor_rules(Rules& rules) {
  avoid_label_encoder(rules);
  // Its suppression takes no negative scores, and drops empty boxes that coincide. It draws the
  // same numbers in each run.
  avoid_kernels(rules, {Op::kNonMaxSuppression, Op::kRandom});
  rules[Op::kSlice].adapt = adapt_slice;
  rules[Op::kReverse].adapt = adapt_reverse;
  for (const Op op : {Op::kCumSum, Op::kReduceSum, Op::kReduceProd, Op::kReduceMin, Op::kReduceMax,
                      Op::kArgMin, Op::kArgMax, Op::kSoftmax}) {
    rules[op].adapt = on_some_elements;
  }
  rules[Op::kWhile].emit = emit_loop_if_it_turns;
  rules[Op::kResize].supports = can_resize;
  rules[Op::kPad].supports = can_pad;
  // ScatterElements takes no more updates than there are places.
  rules[Op::kScatterNd].emit = emit_scatter_nd;
  rules[Op::kReduceSum].needs_no_kernel = rules[Op::kReduceProd].needs_no_kernel = has_integers;
  for (const Op op : {Op::kLstm, Op::kGru}) {
    rules[op].supports = can_recur;
    rules[op].adapt = adapt_recurrent;
  }
}

}  // namespace tensorferry::onnx::opencv

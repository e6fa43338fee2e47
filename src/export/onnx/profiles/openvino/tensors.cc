// Rankings, reductions, layers and transforms.
#include <bit>
#include <limits>

#include "export/onnx/profiles/openvino/parts.h"
#include "export/onnx/profiles/workarounds.h"
#include "export/onnx/rules/barrier.h"
#include "ir/axes.h"
#include "ir/families/guarded.h"
#include "ir/families/quantization.h"
#include "ir/op_info.h"

namespace tensorferry::onnx::openvino {
namespace {

Values unstable_top_k(Builder& b, Value x, Dim k, bool largest) {
  return make_guarded(b, Op::kTopK, {x}, TopKAttrs{.k = k, .largest = largest});
}

/// The places of the `k` that beat `last` or come first among its equals. Equals are in order.
Value places_of_top(Builder& b, Value x, Value last, Dim k, bool largest) {
  const Dim length = x.dim(-1);
  const Value beats = largest ? b.less(last, x) : b.less(x, last);
  const Value level = b.cast(beats, DType::kI32) * 2 + b.cast(b.equal(x, last), DType::kI32);
  return unstable_top_k(b, level * length - b.iota(length, DType::kI32), k, true)[1];
}

/// The order that sorts the last axis, with equals as they were.
Value stable_order_of(Builder& b, Value x, bool largest) {
  const Dim k = x.dim(-1);
  const Values sorted = unstable_top_k(b, x, k, largest);
  const Value before = b.gather(sorted[0], b.max(b.iota(k) - 1, 0), -1);
  const Value run = b.cumsum(b.cast(b.not_equal(sorted[0], before), DType::kI64), -1);
  return b.gather_elements(sorted[1], unstable_top_k(b, run * k + sorted[1], k, false)[1], -1);
}

/// TopK takes equals in any order, so their places are found by keys that all differ.
Values adapt_top_k(Builder& b, const Node& node) {
  if (node.has(NodeFlag::kGuarded) || node.type().shape.back() == 0) return usual_form(b, node);
  const Value x = node.input(0);
  const auto [k, largest] = node.as<TopKAttrs>();
  const Value values = unstable_top_k(b, x, k, largest)[0];
  if (k == x.dim(-1)) return {values, stable_order_of(b, x, largest)};
  const Value last = b.slice_axis(b.pad_axis(values, -1, 1, 0), -1, k, 1);
  const Value places = places_of_top(b, x, last, k, largest);
  const Value order = stable_order_of(b, b.gather_elements(x, places, -1), largest);
  return {values, b.gather_elements(places, order, -1)};
}

/// It starts from the largest finite float, not from infinity. Half of a true extreme is smaller.
Values adapt_extreme(Builder& b, const Node& node) {
  if (!is_float(data_dtype(node))) return usual_form(b, node);
  if (node.has(NodeFlag::kAxisPadded)) return {};
  const auto extreme = [&](Value x) {
    return b.make(node.op, {x}, node.attrs.with(NodeFlag::kAxisPadded).with(NodeFlag::kGuarded));
  };
  const Value found = extreme(node.input(0));
  const Value is_start =
      b.equal(b.apply(Op::kAbs, found), double{std::numeric_limits<float>::max()});
  return {b.select(is_start, extreme(node.input(0) * 0.5) * 2, found)};
}

/// It draws no scalars.
Values adapt_random(Builder& b, const Node& node) {
  if (!node.type().shape.empty()) return {};
  return {b.reshape(b.make(node.op, {}, node.attrs.with(&RandomAttrs::shape, Dims{1})), {})};
}

/// It checks the body of a loop at the sizes of the first turn, even a branch that this skips. The
/// shape of a Gather is the same whether or not the rows are there yet.
Names emit_slice(Emitter& e, const Node& node) {
  const Value x = node.input(0);
  const auto& [start, size, step] = node.as<SliceAttrs>();
  const bool takes_one_row = x.is(Op::kParameter) && !x.dim(0).is_constant() && size.front() == 1 &&
                             part(size, 1, x.rank()) == part(x.shape(), 1, x.rank());
  if (!takes_one_row) return emit_as_usual(e, node);
  return {e.node("Gather", {e.name(x), e.vector({start.front()})})};
}

/// The parts of a Concat are written straight into its result, through any Reshape. At open sizes
/// that can happen before the result has its memory, so such a part is copied.
Names emit_concat(Emitter& e, const Node& node) {
  const DType dtype = node.type().dtype;
  const std::string_view copy = dtype == DType::kBool ? "Or" : "Max";
  Names parts = e.names(node.inputs);
  for (size_t i = 0; i < parts.size(); ++i) {
    const Value x = written_as(node.input(i));
    if (x.is(Op::kReshape) && !is_static(x.shape())) parts[i] = e.node(copy, {parts[i], parts[i]});
  }
  return {e.node("Concat", parts, {{"axis", node.as<AxisAttrs>().axis}})};
}

/// Its Unique gives wrong places and sizes unless the groups are read too. The first group is 0.
Names emit_unique_groups(Emitter& e, const Node& node) {
  const Names found = emit_as_usual(e, node);
  const Name zero = e.node("Slice", {found[1], e.vector({0}), e.vector({1})});
  return {e.node("Add", {found[0], zero}), found[1], e.node("Add", {found[2], zero})};
}

/// The dtypes for which there is such a copy. Others are carried in one of them.
bool can_concat(const Node& node, DType dtype, int opset) {
  return is_static(node.type().shape) || dtype == DType::kBool || dtype == DType::kString ||
         runs("Max", dtype, opset);
}

/// It drops a box whose overlap equals the threshold too, so that becomes the next float.
Values adapt_suppression(Builder& b, const Node& node) {
  if (node.has(NodeFlag::kGuarded)) return {};
  Values inputs = node.inputs;
  constexpr double kAboveHalfAnUlp = 0x1.000002p-24;
  constexpr double kSmallestNormal = 0x1p-126;
  inputs[2] = inputs[2] + b.max(inputs[2] * kAboveHalfAnUlp, kSmallestNormal);
  return make_guarded(b, node.op, inputs, node.attrs);
}

/// At open sizes, it has no convolution whose filter is computed.
bool can_convolve(const Node& node, DType /*dtype*/, int /*opset*/) {
  return is_weights(node.input(1)) || is_static(node.input(0).shape());
}

/// The usual form of other lengths is in float64.
bool has_fast_transform(const Node& node, DType dtype, int opset) {
  const Dim length = node.as<DftAttrs>().length;
  return length.is_constant() && std::has_single_bit<uint64_t>(length.value()) &&
         usually_supports(node, dtype, opset);
}

}  // namespace

void change_tensor_rules(Rules& rules) {
  avoid_label_encoder(rules);
  rules[Op::kTopK].adapt = adapt_top_k;
  rules[Op::kReduceMin].adapt = rules[Op::kReduceMax].adapt = adapt_extreme;
  rules[Op::kNonMaxSuppression].adapt = adapt_suppression;
  // Its ScatterND takes updates in order, which saves broadcasting the indices.
  rules[Op::kScatterNd].emit = emit_scatter_nd;
  rules[Op::kConcat] = {"Concat", emit_concat, can_concat};
  rules[Op::kSlice].emit = emit_slice;
  rules[Op::kUnique].emit = emit_unique_groups;
  // The usual form is for strings, which are refused.
  rules[Op::kGather].adapt = nullptr;
  rules[Op::kRandom].adapt = adapt_random;
  rules[Op::kWhile].emit = emit_loop_if_it_turns;
  rules[Op::kConv].supports = can_convolve;
  rules[Op::kDft].supports = has_fast_transform;
  // It rejects most other activations, and ignores peepholes.
  rules[Op::kLstm].supports = rules[Op::kGru].supports = is_plain_layer;
}

}  // namespace tensorferry::onnx::openvino

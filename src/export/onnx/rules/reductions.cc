#include <ranges>

#include "export/onnx/rules.h"
#include "ir/axes.h"
#include "ir/extremes.h"
#include "ir/families/guarded.h"
#include "ir/families/indexing.h"
#include "ir/families/spatial.h"
#include "ir/op_info.h"

namespace tensorferry::onnx {
namespace {

Name reduced(Emitter& e, Op op, const Name& x, const Ints& axes, bool keep_axes) {
  Names inputs{x};
  Attributes attributes;
  if (has_trait(op, Trait::kFindsIndex)) {
    attributes.push_back({"axis", axes.front()});
  } else if (op == Op::kReduceSum || e.opset() >= 18) {
    inputs.push_back(e.vector(to_dims(axes)));
  } else {
    attributes.push_back({"axes", axes});
  }
  if (!keep_axes) attributes.push_back({"keepdims", 0});
  return e.node(find_rule(op)->kernel, inputs, attributes);
}

Names emit_reduce(Emitter& e, const Node& node) {
  return {reduced(e, node.op, e.name(node.input(0)), node.as<AxesAttrs>().axes, true)};
}

/// As a pool, the mean of an image lets ONNX Runtime keep its blocked layout.
Names emit_mean(Emitter& e, const Node& node) {
  const Value x = node.input(0);
  const bool is_pool = x.dtype() == DType::kF32 && x.rank() == 4 && always_lt(0, x.dim(1)) &&
                       node.as<AxesAttrs>().axes == Ints{2, 3};
  return is_pool ? Names{e.node("GlobalAveragePool", {e.name(x)})} : emit_reduce(e, node);
}

/// The operand of a reshape, if that only drops the axes that it was reduced along.
Value squeezed_reduction(const Node& reshape) {
  const Value x = reshape.input(0);
  if (!x.is(Trait::kReduction)) return {};
  const Dims left = pick(x.shape(), other_axes(x.as<AxesAttrs>().axes, x.rank()));
  return left == reshape.type().shape ? x : Value();
}

Names emit_squeezed_reduction(Emitter& e, const Node& reshape) {
  const Value x = reshape.input(0);
  return {reduced(e, x.node->op, e.name(x.input(0)), x.as<AxesAttrs>().axes, false)};
}

/// ONNX Runtime takes the variance to be mean(x^2) - mean(x)^2. That has three digits left where
/// the mean is 30 deviations, and is negative at 1000, so the mean is taken out first.
Names emit_layer_norm(Emitter& e, const Node& node) {
  Names inputs = e.names(node.inputs);
  const Name mean = reduced(e, Op::kReduceMean, inputs[0], {node.input(0).rank() - 1}, true);
  inputs[0] = e.node("Sub", {inputs[0], mean});
  const auto epsilon = static_cast<float>(node.as<LayerNormAttrs>().epsilon);
  return {e.node("LayerNormalization", inputs, {{"epsilon", epsilon}})};
}

Names emit_cumsum(Emitter& e, const Node& node) {
  const auto [axis, exclusive, reverse] = node.as<CumSumAttrs>();
  return {e.node("CumSum", {e.name(node.input(0)), e.scalar(axis)},
                 {{"exclusive", int64_t{exclusive}}, {"reverse", int64_t{reverse}}})};
}

Names emit_top_k(Emitter& e, const Node& node) {
  const auto [k, largest] = node.as<TopKAttrs>();
  return e.node_with_outputs(2, "TopK", {e.name(node.input(0)), e.vector({k})},
                             {{"largest", int64_t{largest}}});
}

Names emit_softmax(Emitter& e, const Node& node) {
  return {e.node(node.op == Op::kSoftmax ? "Softmax" : "LogSoftmax", e.names(node.inputs),
                 {{"axis", node.as<AxisAttrs>().axis}})};
}

/// Whether `size` is a spatial size of a convolution shortly before `x`. ONNX Runtime stops at a
/// convolution for which one is 0.
bool was_convolved(Value x, Dim size) {
  constexpr int kMostSteps = 24;
  for (int step = 0; step < kMostSteps && !x.node->inputs.empty(); ++step) {
    if (x.is(Op::kConv)) {
      return std::ranges::count(spatial_sizes(x, x.attrs().has(NodeFlag::kChannelsFirst)), size) >
             0;
    }
    const bool rescales = x.is(Op::kQuantize) || x.is(Op::kDequantize);
    if (!x.is(Trait::kElementwise) && !x.is(Op::kTranspose) && !rescales) break;
    x = x.input(0);
  }
  return false;
}

/// ONNX Runtime's mean of nothing is 0, not NaN, and its sum of integers overflows.
bool can_average(const Node& node, DType dtype, int /*opset*/) {
  const Value x = node.input(0);
  const auto is_positive = [&](Dim size) { return always_lt(0, size) || was_convolved(x, size); };
  return is_float(dtype) &&
         std::ranges::all_of(pick(x.shape(), node.as<AxesAttrs>().axes), is_positive);
}

/// Its ReduceMin and ReduceMax give 0 for no integers.
bool extreme_needs_guard(const Node& node) {
  const DType dtype = node.input(0).dtype();
  return !node.has(NodeFlag::kGuarded) && holds_all(DType::kI32, dtype) &&
         !always_lt(0, reduced_count(node)) &&
         extreme_of_nothing(node.op, dtype).ints().front() != 0;
}

/// The int64 kernels misorder values that differ in bit 31, and the boolean ones fail on no
/// elements.
bool can_find_extreme(const Node& /*node*/, DType dtype, int /*opset*/) {
  return dtype != DType::kI64 && dtype != DType::kBool;
}

/// The guard comes before any widening, which would change the extreme of nothing.
Values adapt_extreme(Builder& b, const Node& node) {
  if (!extreme_needs_guard(node)) return {};
  const Value x = node.input(0);
  const Value found = make_guarded(b, node.op, {x}, node.attrs).front();
  const Value is_empty = b.equal(b.scalar(DType::kI64, reduced_count(node)), 0);
  if (x.dtype() == DType::kBool) return {found | is_empty};
  return {b.select(is_empty, b.constant(extreme_of_nothing(node.op, x.dtype())), found)};
}

Values keep_nan_in_extreme(Builder& b, const Node& node) {
  if (node.has(NodeFlag::kGuarded)) return {};
  const Value x = node.input(0);
  const Value found = make_guarded(b, node.op, {x}, node.attrs).front();
  // No element lies beyond this bound, which is NaN just if one of them is.
  const Value bound = b.make(Op::kReduceSum, {b.apply(Op::kAbs, x)}, node.attrs);
  return {node.op == Op::kReduceMax ? b.min(found, bound) : b.max(found, -bound)};
}

/// ONNX Runtime never gets past a NaN in the first place.
Values pass_over_nan(Builder& b, const Node& node) {
  const Value x = node.input(0);
  if (node.has(NodeFlag::kGuarded)) return {};
  const double loser = node.op == Op::kArgMax ? -HUGE_VAL : HUGE_VAL;
  return make_guarded(b, node.op, {b.select(b.apply(Op::kIsNan, x), loser, x)}, node.attrs);
}

/// ONNX Runtime adds integers up in float64 and saturates, which only a count survives. Its CumSum
/// wraps, as TensorFlow does.
Values adapt_sum(Builder& b, const Node& node) {
  Value x = node.input(0);
  if (is_float(x.dtype()) || (x.is(Op::kCast) && x.input(0).dtype() == DType::kBool)) return {};
  for (const int64_t axis : node.as<AxesAttrs>().axes | std::views::reverse) {
    if (!always_lt(0, x.dim(axis))) x = b.pad_axis(x, axis, 0, 1);
    x = b.slice_axis(b.cumsum(x, axis), axis, x.dim(axis) - 1, 1);
  }
  return {x};
}

/// The same holds of products, so halves are multiplied, or rows of an open number scattered.
Values adapt_product(Builder& b, const Node& node) {
  Value x = node.input(0);
  if (is_float(x.dtype())) return {};
  for (const int64_t axis : node.as<AxesAttrs>().axes) {
    if (!x.dim(axis).is_constant() || x.dim(axis) == 0) {
      const Value rows = b.move_axis(x, axis, 0);
      const Value ones = b.full(x.dtype(), chain({1}, part(rows.shape(), 1, x.rank())), 1);
      const Value first = b.full(DType::kI64, {rows.dim(0)}, 0);
      x = b.move_axis(scatter_rows(b, ones, first, rows, Combine::kMul), 0, axis);
    }
    while (x.dim(axis) != 1) {
      const Dim half = ceil_div(x.dim(axis), 2);
      x = b.pad_axis(x, axis, 0, half * 2 - x.dim(axis), 1);
      x = b.slice_axis(x, axis, 0, half) * b.slice_axis(x, axis, half, half);
    }
  }
  return {x};
}

/// The standard asks for a k above 0, and no rows kill ONNX Runtime with a division by zero.
Values adapt_top_k(Builder& b, const Node& node) {
  const Value x = node.input(0);
  const Dims& shape = node.type().shape;
  if (shape.back() == 0) return {b.full(x.dtype(), shape, 0), b.full(DType::kI64, shape, 0)};
  const auto is_positive = [](Dim size) { return always_lt(0, size); };
  if (node.has(NodeFlag::kGuarded) || std::ranges::all_of(shape, is_positive)) return {};
  const Dims origin(shape.size(), 0);
  Dims spare;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    spare.push_back(is_positive(shape[axis]) ? 0 : max(x.dim(axis), 1) - x.dim(axis));
  }
  const Values found = make_guarded(b, node.op, {b.pad(x, origin, spare)},
                                    node.attrs.with(&TopKAttrs::k, max(shape.back(), 1)));
  return {b.slice(found[0], origin, shape), b.slice(found[1], origin, shape)};
}

}  // namespace

void add_reduction_rules(Rules& rules) {
  rules[Op::kReduceSum] = {.kernel = "ReduceSum", .emit = emit_reduce, .adapt = adapt_sum};
  rules[Op::kReduceMean] = {"ReduceMean", emit_mean, can_average};
  rules[Op::kReduceProd] = {.kernel = "ReduceProd", .emit = emit_reduce, .adapt = adapt_product};
  rules[Op::kReduceMin] = rules[Op::kReduceMax] = {.emit = emit_reduce,
                                                   .supports = can_find_extreme,
                                                   .adapt = adapt_extreme,
                                                   .keep_nan = keep_nan_in_extreme,
                                                   .needs_no_kernel = extreme_needs_guard};
  rules[Op::kReduceMin].kernel = "ReduceMin";
  rules[Op::kReduceMax].kernel = "ReduceMax";
  rules[Op::kArgMin] = {.kernel = "ArgMin", .emit = emit_reduce, .keep_nan = pass_over_nan};
  rules[Op::kArgMax] = {.kernel = "ArgMax", .emit = emit_reduce, .keep_nan = pass_over_nan};
  rules[Op::kReshape].fusion = {squeezed_reduction, emit_squeezed_reduction};
  // Epsilon is a float32, and the mean in half precision would round.
  rules[Op::kLayerNorm] = {"LayerNormalization", emit_layer_norm, is_single_precision};
  rules[Op::kCumSum] = {"CumSum", emit_cumsum};
  rules[Op::kTopK] = {.kernel = "TopK", .emit = emit_top_k, .adapt = adapt_top_k};
  rules[Op::kSoftmax] = {"Softmax", emit_softmax};
  rules[Op::kLogSoftmax] = {"LogSoftmax", emit_softmax};
}

}  // namespace tensorferry::onnx

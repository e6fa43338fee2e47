#include "export/common/ranks.h"
#include "export/tflite/nan.h"
#include "export/tflite/rules.h"
#include "ir/axes.h"
#include "ir/extremes.h"
#include "ir/families/guarded.h"
#include "ir/op_info.h"

namespace tensorferry::tflite {
namespace {

constexpr int64_t kMostReductionAxes = 5;
/// The kernels add floats one after the other, which loses digits in a longer sum.
constexpr int64_t kMostTerms = int64_t{1} << 15;
constexpr int64_t kTermsInBlock = 512;
constexpr int64_t kMostOpenBlocks = 4096;

Ids emit_reduce(Emitter& e, const Node& node) {
  Builtin builtin = find_rule(node.op)->builtin;
  if (node.type().dtype == DType::kBool) {
    builtin = node.op == Op::kReduceMax ? Builtin::kReduceAny : Builtin::kReduceAll;
  }
  return {e.op(builtin, {e.id(node.input(0)), e.vector(to_dims(node.as<AxesAttrs>().axes))},
               node.type(), {{ReduceSlot::kKeepsAxes, true}})};
}

Values adapt_reduce(Builder& b, const Node& node) {
  return fit_rank(b, node, {.most = kMostReductionAxes});
}

/// A sum or mean that is left to the kernel, however long it turns out.
Value reduce_directly(Builder& b, Op op, Value x, int64_t axis) {
  return b.make(op, {x}, Attrs(AxesAttrs{.axes = {axis}}).with(NodeFlag::kSumsDirectly));
}

/// The sum along one axis, by way of partial sums.
Value sum_in_blocks(Builder& b, Value x, int64_t axis) {
  const Dim count = x.dim(axis);
  // An open size may well be small, and is then not padded.
  const Dim terms = count.is_constant() ? kTermsInBlock : max(ceil_div(count, kMostOpenBlocks), 1);
  const Dim blocks =
      count.is_constant() ? ceil_div(count, terms) : max(min(count, kMostOpenBlocks), 1);
  const Value padded = b.pad_axis(x, axis, 0, terms * blocks - count);
  const Value sums = b.squeeze(
      reduce_directly(b, Op::kReduceSum, b.reshape_axes(padded, axis, 1, {terms, blocks}), axis),
      {axis});
  return count.is_constant() ? b.reduce(Op::kReduceSum, sums, {axis}, true)
                             : reduce_directly(b, Op::kReduceSum, sums, axis);
}

bool is_over_open_image(const Node& node) {
  const Value x = node.input(0);
  return x.rank() == 4 && node.as<AxesAttrs>().axes == Ints{1, 2} && !x.dim(1).is_constant() &&
         !x.dim(2).is_constant();
}

Values adapt_sum(Builder& b, const Node& node) {
  const Value x = node.input(0);
  const Ints& axes = node.as<AxesAttrs>().axes;
  const Dim count = reduced_count(node);
  const bool adds_integers =
      !is_float(x.dtype()) || (x.is(Op::kDequantize) && !count.is_constant());
  if (adds_integers || node.has(NodeFlag::kSumsDirectly) || always_le(count, kMostTerms)) {
    return adapt_reduce(b, node);
  }
  if (is_over_open_image(node)) {
    // The rows and columns of an image are short enough.
    return {reduce_directly(b, node.op, reduce_directly(b, node.op, x, 1), 2)};
  }
  if (axes.size() > 1) {
    const Value partial = b.reduce(node.op, x, {axes.back()}, true);
    return {b.reduce(node.op, partial, part(axes, 0, std::ssize(axes) - 1), true)};
  }
  const Value total = sum_in_blocks(b, x, axes.front());
  return {node.op == Op::kReduceMean ? total / count : total};
}

bool reduces_something(const Node& node) { return always_lt(0, reduced_count(node)); }

/// The mean of nothing is NaN, which MEAN does not give. But a convolution's result without a pixel
/// makes the run fail; see short_images.h.
bool can_average(const Node& node, DType /*dtype*/) {
  return reduces_something(node) || node.has(NodeFlag::kSumsDirectly) ||
         (is_over_open_image(node) && is_feature_map(node.input(0)));
}

/// Sizes are checked only outside branches and loops.
Values adapt_mean(Builder& b, const Node& node) {
  const bool is_unchecked = b.depth() > 0 && !reduces_something(node);
  return is_unchecked ? info_of(node.op).decompose(b, node) : adapt_sum(b, node);
}

/// The kernels' extreme of no floats is finite, and widening would change that of no integers.
bool needs_guard(const Node& node) {
  const DType dtype = node.type().dtype;
  return !node.has(NodeFlag::kGuarded) && !reduces_something(node) && !is_index(dtype) &&
         dtype != DType::kBool;
}

bool can_find_extreme(const Node& node, DType dtype) {
  return needs_guard(node) || (dtypes(dtype) & (kNumbers | kBool)) != 0;
}

Values adapt_extreme(Builder& b, const Node& node) {
  if (!needs_guard(node)) return adapt_reduce(b, node);
  const Value is_empty = b.equal(b.scalar(DType::kI32, reduced_count(node)), 0);
  return {b.select(is_empty, b.constant(extreme_of_nothing(node.op, node.type().dtype)),
                   make_guarded(b, node.op, node.inputs, node.attrs).front())};
}

/// LiteRT prepares even a loop of no turns, and these kernels then turn an empty axis down.
Values adapt_arg_extreme(Builder& b, const Node& node) {
  const Value x = node.input(0);
  const int64_t axis = node.as<AxesAttrs>().axes.front();
  if (b.depth() == 0 || always_lt(0, x.dim(axis)) || node.has(NodeFlag::kAxisPadded)) return {};
  const Value padded = b.pad_axis(x, axis, 0, max(1 - x.dim(axis), 0));
  return {b.make(node.op, {padded}, node.attrs.with(NodeFlag::kAxisPadded))};
}

Ids emit_arg_extreme(Emitter& e, const Node& node) {
  const Value x = node.input(0);
  const Ints& axes = node.as<AxesAttrs>().axes;
  const DType dtype = e.profile().common.narrows_integers ? DType::kI32 : DType::kI64;
  const Id places = e.op(find_rule(node.op)->builtin, {e.id(x), e.vector(to_dims(axes))},
                         {dtype, pick(x.shape(), other_axes(axes, x.rank()))}, index_type(dtype));
  return {e.cast(e.reshape(places, node.type().shape), DType::kI64)};
}

Ids emit_cumsum(Emitter& e, const Node& node) {
  return {e.op(Builtin::kCumSum, {e.id(node.input(0)), e.sizes({}, {node.as<CumSumAttrs>().axis})},
               node.type(),
               {{CumSumSlot::kExclusive, node.as<CumSumAttrs>().exclusive},
                {CumSumSlot::kReverse, node.as<CumSumAttrs>().reverse}})};
}

Ids emit_top_k(Emitter& e, const Node& node) {
  const Ids found = e.op_with_results(Builtin::kTopK,
                                      {e.id(node.input(0)), e.sizes({}, {node.as<TopKAttrs>().k})},
                                      {node.type(), {DType::kI32, node.type().shape}});
  return {found[0], e.cast(found[1], DType::kI64)};
}

/// TOPK_V2 finds only the largest.
Values adapt_top_k(Builder& b, const Node& node) {
  if (node.as<TopKAttrs>().largest) return {};
  const auto reversed = [](Value x) { return is_float(x.dtype()) ? -x : -1 - x; };
  const Values found = b.top_k(reversed(node.input(0)), node.as<TopKAttrs>().k);
  return {reversed(found[0]), found[1]};
}

Ids emit_softmax(Emitter& e, const Node& node) {
  return {e.op(Builtin::kSoftmax, e.ids(node.inputs), node.type(), {{SoftmaxSlot::kBeta, 1.0F}})};
}

bool is_along_last_axis(const Node& node, DType /*dtype*/) {
  return node.as<AxisAttrs>().axis == node.input(0).rank() - 1;
}

}  // namespace

void add_reduction_rules(Rules& rules) {
  using enum Builtin;
  constexpr DTypes kOrdered = ~dtypes(DType::kF64, DType::kString);
  rules[Op::kReduceSum] = {kSum, kNumbers, emit_reduce, nullptr, adapt_sum};
  rules[Op::kReduceMean] = {kMean, kFloat, emit_reduce, can_average, adapt_mean};
  rules[Op::kReduceProd] = {kReduceProd, kNumbers, emit_reduce, nullptr, adapt_reduce};
  rules[Op::kReduceMin] = {kReduceMin, kOrdered, emit_reduce, can_find_extreme, adapt_extreme};
  rules[Op::kReduceMax] = {kReduceMax, kOrdered, emit_reduce, can_find_extreme, adapt_extreme};
  rules[Op::kArgMin] = {kArgMin, kNarrowNumbers | dtypes(DType::kI8, DType::kU8), emit_arg_extreme,
                        nullptr, adapt_arg_extreme};
  rules[Op::kArgMax] = {kArgMax, kNarrowNumbers | dtypes(DType::kI8, DType::kU8), emit_arg_extreme,
                        nullptr, adapt_arg_extreme};
  rules[Op::kCumSum] = {kCumSum, kNumbers, emit_cumsum};
  rules[Op::kTopK] = {kTopK, kNumbers, emit_top_k, nullptr, adapt_top_k};
  rules[Op::kSoftmax] = {kSoftmax, kFloat, emit_softmax, is_along_last_axis};
  rules[Op::kLogSoftmax] = {kLogSoftmax, kFloat, nullptr, is_along_last_axis};
}

}  // namespace tensorferry::tflite

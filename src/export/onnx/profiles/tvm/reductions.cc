// Reductions and products. TVM sets the start of a total as it meets the first element, and that
// of a maximum is the lowest finite number.
#include <algorithm>
#include <cmath>

#include "export/onnx/profiles/tvm/rules.h"
#include "ir/axes.h"
#include "ir/extremes.h"
#include "ir/families/guarded.h"
#include "ir/op_info.h"

namespace tensorferry::onnx::tvm {
namespace {

/// `total`, or `of_nothing` if one of the `reduced` sizes is 0, for which TVM leaves it unwritten.
Name written_anyway(Emitter& e, const Node& node, const Name& total, const Dims& reduced,
                    const Tensor& of_nothing) {
  const auto is_harmless = [&](Dim size) {
    return always_lt(0, size) || std::ranges::count(node.type().shape, size) > 0;
  };
  if (std::ranges::all_of(reduced, is_harmless)) return total;
  const Name count = e.node("Reshape", {e.vector({product(reduced)}), e.vector({})});
  return e.node("Where", {e.node("Equal", {count, e.scalar(0)}), e.constant(of_nothing), total});
}

Names emit_total(Emitter& e, const Node& node) {
  const DType dtype = node.type().dtype;
  const Tensor of_nothing = node.op == Op::kReduceMean ? Tensor::of_reals(dtype, {}, {NAN})
                                                       : reduction_of_nothing(node.op, dtype);
  return {written_anyway(e, node, find_rule(node.op)->emit(e, node).front(),
                         pick(node.input(0).shape(), node.as<AxesAttrs>().axes), of_nothing)};
}

Names emit_product(Emitter& e, const Node& node) {
  return {written_anyway(e, node, find_rule(node.op)->emit(e, node).front(),
                         {node.input(0).dim(-1)}, Tensor::of_ints(node.type().dtype, {}, {0}))};
}

/// TVM adds one term after the other, which in float32 loses digits in a long sum. An image is
/// summed along one side at a time, and anything else in float64.
Values adapt_long_sum(Builder& b, const Node& node) {
  constexpr int64_t kMostTerms = int64_t{1} << 15;
  Value x = node.input(0);
  if (x.dtype() != DType::kF32 || node.has(NodeFlag::kSumsDirectly) ||
      always_le(reduced_count(node), kMostTerms)) {
    return {};
  }
  const Ints& axes = node.as<AxesAttrs>().axes;
  const auto is_too_long = [&](int64_t axis) { return always_lt(kMostTerms, x.dim(axis)); };
  if (x.rank() < 4 || axes.size() < 2 || std::ranges::any_of(axes, is_too_long)) {
    return {b.cast(b.make(node.op, {b.cast(x, DType::kF64)}, node.attrs), DType::kF32)};
  }
  for (const int64_t axis : axes) {
    x = b.make(node.op, {x}, Attrs(AxesAttrs{.axes = {axis}}).with(NodeFlag::kSumsDirectly));
  }
  return {x};
}

/// A mean that divides by the number 0 does not compile.
bool can_take_mean(const Node& node, DType dtype, int /*opset*/) {
  return is_float(dtype) && reduced_count(node) != 0;
}

/// The extreme is NaN if an element is, and infinite if no element is better than that.
Values keep_corners_in_extreme(Builder& b, const Node& node) {
  if (node.has(NodeFlag::kGuarded)) return {};
  const Value x = node.input(0);
  const double loser = node.op == Op::kReduceMax ? -HUGE_VAL : HUGE_VAL;
  const Value weights = b.select(b.equal(x, loser), 0, b.apply(Op::kAbs, x) + 1);
  const Value total = b.make(Op::kReduceSum, {weights}, node.attrs.with(NodeFlag::kSumsDirectly));
  const Value found = make_guarded(b, node.op, {x}, node.attrs).front();
  return {b.select(b.less(0, total), found, total + loser)};
}

/// The place is -1 if no element is better than the number that the search starts with.
Names emit_search(Emitter& e, const Node& node) {
  return {e.node("Clip", {find_rule(node.op)->emit(e, node).front(), e.scalar(0)})};
}

/// Along an empty axis, CumSum writes a first element all the same.
Values adapt_cumsum(Builder& b, const Node& node) {
  const Value x = node.input(0);
  const int64_t axis = node.as<CumSumAttrs>().axis;
  if (always_lt(0, x.dim(axis))) return {};
  const Value sums = b.make(node.op, {b.pad_axis(x, axis, 0, 1)}, node.attrs);
  return {b.slice_axis(sums, axis, 0, x.dim(axis))};
}

bool can_normalize(const Node& node, DType dtype, int /*opset*/) {
  const Dims row{node.input(0).dim(-1)};
  return dtype == DType::kF32 && is_static(row) && node.input(1).shape() == row &&
         node.input(2).shape() == row;
}

}  // namespace

void change_reduction_rules(Rules& rules) {
  rules[Op::kMatMul] = {"MatMul", emit_product};
  rules[Op::kReduceSum] = {.kernel = "ReduceSum", .emit = emit_total, .adapt = adapt_long_sum};
  rules[Op::kReduceProd] = {"ReduceProd", emit_total};
  rules[Op::kReduceMean] = {"ReduceMean", emit_total, can_take_mean, adapt_long_sum};
  for (const Op op : {Op::kReduceMin, Op::kReduceMax}) {
    rules[op].emit = emit_total;
    rules[op].supports = nullptr;
    rules[op].keep_nan = keep_corners_in_extreme;
  }
  rules[Op::kArgMin].emit = rules[Op::kArgMax].emit = emit_search;
  rules[Op::kCumSum].adapt = adapt_cumsum;
  rules[Op::kLayerNorm].supports = can_normalize;
}

}  // namespace tensorferry::onnx::tvm

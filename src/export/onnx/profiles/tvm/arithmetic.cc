// Elementwise ops and reductions. TVM's max(x, y) is `x > y ? x : y`, which loses a NaN in x, and
// it starts the search for a maximum at the lowest finite number.
#include <cmath>

#include "export/onnx/profiles/tvm/rules.h"
#include "ir/families/guarded.h"
#include "ir/numbers.h"
#include "ir/op_info.h"

namespace tensorferry::onnx::tvm {
namespace {

Values decomposed(Builder& b, const Node& node) { return info_of(node.op).decompose(b, node); }

Values keep_nan_in_relu(Builder& b, const Node& node) {
  return {b.select(b.less(node.input(0), 0), 0, node.input(0))};
}

/// TVM stacks the operands of Min and Max, and reduces them. A choice is cheaper, and is right.
Values choose_extreme(Builder& b, const Node& node) {
  const Value x = node.input(0);
  const Value y = node.input(1);
  // The decomposition looks for NaN in its first operand, which for a constant is done at once.
  const bool is_better_swapped = y.constant() != nullptr && x.constant() == nullptr;
  return is_better_swapped ? Values{b.apply(node.op, y, x)} : decomposed(b, node);
}

/// TVM computes (1 - exp(-2x)) / (1 + exp(-2x)), which cancels near 0. There tanh(x) is x.
Values adapt_tanh(Builder& b, const Node& node) {
  if (node.has(NodeFlag::kGuarded)) return {};
  const Value x = node.input(0);
  const double errors_meet_at = x.dtype() == DType::kF64 ? 5e-6 : 4e-3;
  return {b.select(b.less(b.apply(Op::kAbs, x), errors_meet_at), x,
                   make_guarded(b, node.op, {x}).front())};
}

/// The extreme is NaN if an element is, and infinite if no element is better than that.
Values keep_corners_in_extreme(Builder& b, const Node& node) {
  if (node.has(NodeFlag::kGuarded)) return {};
  const Value x = node.input(0);
  const double loser = node.op == Op::kReduceMax ? -HUGE_VAL : HUGE_VAL;
  const Value weights = b.select(b.equal(x, loser), 0, b.apply(Op::kAbs, x) + 1);
  const Value total = b.make(Op::kReduceSum, {weights}, node.attrs);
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

/// On the way to integers TVM tests for infinity, which it cannot do in bfloat16.
Names emit_plain_cast(Emitter& e, const Node& node) {
  const Value x = node.input(0);
  const DType to = node.type().dtype;
  const bool must_widen = x.dtype() == DType::kBF16 && is_integer(to);
  return {e.cast(must_widen ? e.cast(e.name(x), DType::kF32) : e.name(x), to)};
}

bool is_of_floats(const Node& /*node*/, DType dtype, int /*opset*/) { return is_float(dtype); }

bool is_of_integers(const Node& /*node*/, DType dtype, int /*opset*/) { return is_integer(dtype); }

bool has_one_slope(const Node& node, DType /*dtype*/, int /*opset*/) {
  return node.inputs.size() == 1;
}

bool can_normalize(const Node& node, DType dtype, int /*opset*/) {
  const Dims row{node.input(0).dim(-1)};
  return dtype == DType::kF32 && is_static(row) && node.input(1).shape() == row &&
         node.input(2).shape() == row;
}

}  // namespace

void change_arithmetic_rules(Rules& rules) {
  // TVM has none of the faults that these ops are guarded against in ONNX Runtime.
  for (const Op op : {Op::kAdd, Op::kErf, Op::kMatMul, Op::kSelect, Op::kSigmoid}) {
    rules[op] = {rules[op].kernel};
  }
  rules[Op::kCast].emit = emit_plain_cast;
  rules[Op::kReduceSum].adapt = rules[Op::kReduceProd].adapt = nullptr;
  rules[Op::kReduceMean].supports = is_of_floats;

  // Its formulas for these cancel near 0, or in the tail.
  for (const Op op : {Op::kAtanh, Op::kElu, Op::kSelu, Op::kSoftplus}) rules[op].supports = never;
  rules[Op::kTanh].adapt = adapt_tanh;

  rules[Op::kMin] = rules[Op::kMax] = {.adapt = choose_extreme};
  rules[Op::kRelu].keep_nan = keep_nan_in_relu;
  rules[Op::kClamp].keep_nan = rules[Op::kHardSigmoid].keep_nan = decomposed;
  rules[Op::kSign].supports = is_of_integers;  // The sign of NaN is 0.
  rules[Op::kLeakyRelu].supports = has_one_slope;
  rules[Op::kLayerNorm].supports = can_normalize;
  rules[Op::kCumSum].adapt = adapt_cumsum;
  for (const Op op : {Op::kReduceMin, Op::kReduceMax}) {
    rules[op].supports = nullptr;
    rules[op].keep_nan = keep_corners_in_extreme;
  }
  rules[Op::kArgMin].emit = rules[Op::kArgMax].emit = emit_search;
}

}  // namespace tensorferry::onnx::tvm

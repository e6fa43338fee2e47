// TVM's max(x, y) is `x > y ? x : y`, which loses a NaN in x.
#include "export/onnx/profiles/tvm/rules.h"
#include "ir/families/guarded.h"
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

/// TVM computes (1 - exp(-2x)) / (1 + exp(-2x)), which cancels near 0. There the start of the power
/// series serves, up to where the two errors meet.
Values adapt_tanh(Builder& b, const Node& node) {
  if (node.has(NodeFlag::kGuarded)) return {};
  const Value x = node.input(0);
  const bool is_double = x.dtype() == DType::kF64;
  const Value is_small = b.less(b.apply(Op::kAbs, x), is_double ? 1e-3 : 4e-3);
  const Value series = is_double ? x * (1 - x * x / 3) : x;
  return {b.select(is_small, series, make_guarded(b, node.op, {x}).front())};
}

/// Its lowest value over -1 kills the process, and only int32 and int64 get a guard against that.
bool is_short_signed(DType dtype) { return dtype == DType::kI8 || dtype == DType::kI16; }

bool can_divide(const Node& node, DType dtype, int opset) {
  const auto supports = find_rule(node.op)->supports;
  return !is_short_signed(dtype) && (supports == nullptr || supports(node, dtype, opset));
}

/// On the way to integers TVM tests for infinity, which it cannot do in bfloat16.
Names emit_plain_cast(Emitter& e, const Node& node) {
  const Value x = node.input(0);
  const DType to = node.type().dtype;
  const bool must_widen = x.dtype() == DType::kBF16 && is_integer(to);
  return {e.cast(must_widen ? e.cast(e.name(x), DType::kF32) : e.name(x), to)};
}

bool is_of_integers(const Node& /*node*/, DType dtype, int /*opset*/) { return is_integer(dtype); }

bool has_one_slope(const Node& node, DType /*dtype*/, int /*opset*/) {
  return node.inputs.size() == 1;
}

}  // namespace

void change_elementwise_rules(Rules& rules) {
  // TVM has none of the faults that these ops are guarded against in ONNX Runtime.
  for (const Op op : {Op::kAdd, Op::kErf, Op::kSelect, Op::kSigmoid}) {
    rules[op] = {rules[op].kernel};
  }
  rules[Op::kCast].emit = emit_plain_cast;

  // Its formulas for these cancel near 0, or in the tail.
  for (const Op op : {Op::kAtanh, Op::kElu, Op::kSelu, Op::kSoftplus}) rules[op].supports = never;
  rules[Op::kTanh].adapt = adapt_tanh;

  for (const Op op : {Op::kDiv, Op::kFloorMod}) rules[op].supports = can_divide;
  rules[Op::kMin] = rules[Op::kMax] = {.adapt = choose_extreme};
  rules[Op::kRelu].keep_nan = keep_nan_in_relu;
  rules[Op::kClamp].keep_nan = rules[Op::kHardSigmoid].keep_nan = decomposed;
  rules[Op::kSign].supports = is_of_integers;  // The sign of NaN is 0.
  rules[Op::kLeakyRelu].supports = has_one_slope;
}

}  // namespace tensorferry::onnx::tvm

// The kernels that take integers through float32, and so are off beyond 2^24.
#include <cmath>

#include "export/onnx/profiles/openvino/parts.h"
#include "export/onnx/profiles/workarounds.h"
#include "ir/arithmetic.h"
#include "ir/axes.h"
#include "ir/extremes.h"
#include "ir/families/guarded.h"
#include "ir/families/indexing.h"
#include "ir/op_info.h"

namespace tensorferry::onnx::openvino {
namespace {

constexpr int64_t kLargestInFloat32 = int64_t{1} << 24;

bool fits_float32(const Node& node, DType dtype, int opset) {
  return holds_all(DType::kF32, dtype) && usually_supports(node, dtype, opset);
}

bool has_indices(const Node& node) { return is_index(data_dtype(node)); }

bool takes_indices(const Node& /*node*/, DType dtype, int /*opset*/) { return is_index(dtype); }

Names emit_floor_div(Emitter& e, const Node& node) {
  return {exact_floor_quotient(e, e.name(node.input(0)), e.name(node.input(1)), data_dtype(node))};
}

Values adapt_div(Builder& b, const Node& node) {
  if (is_float(data_dtype(node))) return usual_form(b, node);
  const Value x = b.cast(node.input(0), has_indices(node) ? data_dtype(node) : DType::kI32);
  const Value y = b.cast(node.input(1), x.dtype());
  const Value floored = b.apply(Op::kFloorDiv, x, y);
  const Value went_down = b.less(floored, 0) & b.not_equal(floored * y, x);
  return {b.cast(floored + b.cast(went_down, x.dtype()), node.type().dtype)};
}

Values adapt_floor_mod(Builder& b, const Node& node) {
  if (!has_indices(node)) return usual_form(b, node);
  const Value x = node.input(0);
  return {x - b.apply(Op::kFloorDiv, x, node.input(1)) * node.input(1)};
}

/// The usual form leaves a count to the kernel, however long it is.
Values adapt_sum(Builder& b, const Node& node) {
  const Value x = node.input(0);
  const bool is_count = has_indices(node) && x.is(Op::kCast) && x.input(0).dtype() == DType::kBool;
  if (!is_count || always_le(reduced_count(node), kLargestInFloat32)) return usual_form(b, node);
  return {b.make(node.op, {b.select(x.input(0), b.scalar(x.dtype(), 1), 0)}, node.attrs)};
}

/// The usual form is a scatter for each open axis. OpenVINO leaves elements unset in a row of
/// those, if their sizes depend on data.
Values adapt_product(Builder& b, const Node& node) {
  Value x = node.input(0);
  const Ints& axes = node.as<AxesAttrs>().axes;
  if (is_float(x.dtype()) || is_static(pick(x.shape(), axes))) return usual_form(b, node);
  const auto times = [](Value earlier, Value later) { return earlier * later; };
  for (const int64_t axis : axes) {
    const Value totals = running_totals(b, b.pad_axis(x, axis, 1, 0, 1), axis, times);
    x = b.slice_axis(totals, axis, x.dim(axis), 1);
  }
  return {x};
}

/// 16-bit integers are kept in int32, and so never wrap.
bool wraps_rightly(const Node& /*node*/, DType dtype, int /*opset*/) {
  return dtype != DType::kI16 && dtype != DType::kU16;
}

/// Nor does a cast to a narrow integer, unless that is an output.
Values adapt_cast(Builder& b, const Node& node) {
  const DType from = data_dtype(node);
  const DType to = node.type().dtype;
  const bool narrows = is_integer(from) && is_integer(to) && size_of(to) < sizeof(int32_t);
  if (!narrows || holds_all(to, from) || node.has(NodeFlag::kGuarded)) return usual_form(b, node);
  const int64_t lowest = lowest_of(to).ints().front();
  const Value above = b.cast(node.input(0), DType::kI32) - lowest;
  const Value wrapped = b.apply(Op::kFloorMod, above, int64_t{1} << bit_width_of(to)) + lowest;
  return make_guarded(b, node.op, {wrapped}, node.attrs);
}

/// The filler also goes through float32, and one that is no constant is taken to be 0.
bool has_plain_filler(const Node& node, DType dtype, int /*opset*/) {
  const auto filler = node.input(1).single_number();
  return filler && (is_float(dtype) || std::fabs(*filler) <= kLargestInFloat32);
}

/// Where is fused with the ops that make its condition, and then computes in float32, unless all
/// of them work on integers. A Cast ends the fusion.
Names emit_select(Emitter& e, const Node& node) {
  Names inputs = e.names(node.inputs);
  if (has_indices(node) && node.input(0).constant() == nullptr) {
    const Name one = e.constant(Tensor::of_ints(DType::kI32, {}, {1}));
    inputs.front() = e.node("Equal", {e.cast(inputs.front(), DType::kI32), one});
  }
  return {e.node("Where", inputs)};
}

}  // namespace

/// The quotient of what the first division leaves is right, or else it is one too large.
Name exact_floor_quotient(Emitter& e, const Name& x, const Name& y, DType dtype) {
  const auto remainder = [&](const Name& quotient) {
    return e.node("Sub", {x, e.node("Mul", {quotient, y})});
  };
  const Name rough = e.node("Div", {x, y});
  const Name near = e.node("Add", {rough, e.node("Div", {remainder(rough), y})});
  const Name side = e.node("Mul", {e.node("Sign", {remainder(near)}), e.node("Sign", {y})});
  const Name zero = e.constant(Tensor::of_ints(dtype, {}, {0}));
  return e.node("Add", {near, e.node("Min", {side, zero})});
}

void change_integer_rules(Rules& rules) {
  for (const Op op : {Op::kMatMul, Op::kRelu, Op::kReduceMin, Op::kReduceMax, Op::kResize}) {
    rules[op].supports = fits_float32;
  }
  // ONNX Runtime's fault with int64 needs values that never get here.
  rules[Op::kMin].supports = rules[Op::kMax].supports = nullptr;
  rules[Op::kFloorDiv] = {.emit = emit_floor_div, .supports = takes_indices};
  rules[Op::kDiv].adapt = adapt_div;
  rules[Op::kFloorMod].adapt = adapt_floor_mod;
  rules[Op::kReduceProd].adapt = adapt_product;
  rules[Op::kReduceSum].adapt = adapt_sum;
  for (const Op op : {Op::kDiv, Op::kFloorMod, Op::kReduceSum}) {
    rules[op].needs_no_kernel = has_indices;
  }
  rules[Op::kPad].supports = has_plain_filler;
  rules[Op::kSelect].emit = emit_select;
  // BitShift saturates.
  avoid_kernels(rules, {Op::kShiftLeft});
  // keep_to_32_bits judges each cast by both of its dtypes.
  rules[Op::kCast].kernel = "";
  rules[Op::kCast].adapt = adapt_cast;
  for (const Op op : {Op::kAdd, Op::kSub, Op::kMul, Op::kNeg, Op::kAbs, Op::kBitNot}) {
    rules[op].supports = wraps_rightly;
  }
}

}  // namespace tensorferry::onnx::openvino

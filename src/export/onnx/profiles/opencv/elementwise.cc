#include "export/onnx/profiles/opencv/parts.h"
#include "export/onnx/profiles/workarounds.h"
#include "export/onnx/rules/barrier.h"
#include "ir/arithmetic.h"
#include "ir/extremes.h"
#include "ir/families/guarded.h"
#include "ir/op_info.h"
#include "support/errors.h"

namespace tensorferry::onnx::opencv {
namespace {

Values adapt_cast(Builder& b, const Node& node) {
  const DType to = node.type().dtype;
  if (to == DType::kU32 || to == DType::kU64) {
    throw Refusal(fmt::format("OpenCV has no cast to {}", name_of(to)),
                  "cut it away with --inputs or --outputs");
  }
  require(data_dtype(node) != DType::kU64, "OpenCV has no cast from uint64");
  if (to != DType::kBF16 || node.has(NodeFlag::kGuarded)) return usual_form(b, node);
  // It rounds ties away from 0, so the number is rounded to 8 bits first, in Veltkamp's way.
  const Value x = b.cast(node.input(0), DType::kF32);
  const Value scaled = x * 0x1.0001p16;
  const Value can_scale = b.less(b.apply(Op::kAbs, x), 0x1p100);
  return make_guarded(b, node.op, {b.select(can_scale, scaled - (scaled - x), x)}, node.attrs);
}

Values refuse_bitcast(Builder& /*b*/, const Node& /*node*/) {
  throw Refusal("OpenCV cannot keep the bits of a float, since it flushes tiny ones to 0",
                "cut it away with --inputs or --outputs");
}

Names emit_cast(Emitter& e, const Node& node) {
  const Value x = node.input(0);
  const DType to = node.type().dtype;
  // From uint32 it rounds twice.
  if (x.dtype() == DType::kU32 && to == DType::kF32) {
    return {e.cast(e.cast(e.name(x), DType::kF64), to)};
  }
  const bool is_place = x.is(Trait::kFindsIndex) || x.is(Op::kIota);
  if (!is_integer(x.dtype()) || !is_integer(to) || (is_place && to == DType::kI32)) {
    return emit_as_usual(e, node);
  }
  return {wrapping_cast(e, e.name(x), x.dtype(), to)};
}

/// Arithmetic in float64 reads the wrong elements, or fails, if it has to broadcast.
Values broadcast_float64(Builder& b, const Node& node) {
  Values inputs = node.inputs;
  for (Value& x : inputs) {
    if (x.dtype() == DType::kF64 && x.size() != 1) x = b.broadcast_to(x, node.type().shape);
  }
  return inputs == node.inputs ? usual_form(b, node) : b.make_all(node.op, inputs, node.attrs);
}

/// One constant exponent is read rightly only as a scalar.
Values adapt_pow(Builder& b, const Node& node) {
  const Value y = node.input(1);
  if (y.rank() == 0 || y.size() != 1) return broadcast_float64(b, node);
  return {
      b.reshape(b.make(node.op, {node.input(0), b.reshape(y, {})}, node.attrs), node.type().shape)};
}

/// The vector code is far off for angles in the millions. That for float64 is as good as float32.
Names emit_trigonometric(Emitter& e, const Node& node) {
  const Name wide = e.cast(e.name(node.input(0)), DType::kF64);
  return {e.cast(e.node(find_rule(node.op)->kernel, {wide}), DType::kF32)};
}

/// Tanh has a small absolute error, as the result of a layer has already.
Values adapt_tanh(Builder& b, const Node& node) {
  const Value x = node.input(0);
  if (node.has(NodeFlag::kGuarded) || product_before(x) != nullptr) return {};
  const Value series = x * (1 + x * x * (x * x * (2.0 / 15) - 1.0 / 3));
  return {b.select(b.less(b.apply(Op::kAbs, x), 0.1), series,
                   make_guarded(b, node.op, {x}, node.attrs).front())};
}

/// A product with it is taken for HardSwish, whatever the other factor is.
Names emit_hard_sigmoid(Emitter& e, const Node& node) {
  return {barrier(e, emit_as_usual(e, node).front(), node.input(0).rank())};
}

/// A constant that is added to a product is taken for a bias, whatever its shape, and whoever else
/// reads the product.
Names emit_add(Emitter& e, const Node& node) {
  Names inputs = e.names(node.inputs);
  for (const size_t place : {0, 1}) {
    const Value x = written_as(node.input(place));
    const Value other = node.input(1 - place);
    if (!x.is(Op::kMatMul) || other.constant() == nullptr) continue;
    const bool is_bias = other.shape() == Dims{x.dim(-1)} && x.input(1).rank() == 2 &&
                         x == node.input(place) && e.uses().at(x) == 1;
    if (!is_bias) inputs[place] = barrier(e, inputs[place], x.rank());
  }
  return {e.node("Add", inputs)};
}

}  // namespace

Name wrapping_cast(Emitter& e, const Name& x, DType from, DType to) {
  if (holds_all(to, from)) return e.cast(x, to);
  const Name lowest = e.scalar(lowest_of(to).ints().front());
  const Name above = e.node("Sub", {from == DType::kI64 ? x : e.cast(x, DType::kI64), lowest});
  const Name wrapped = e.node("Mod", {above, e.scalar(int64_t{1} << bit_width_of(to))});
  return e.cast(e.node("Add", {wrapped, lowest}), to);
}

void change_elementwise_rules(Rules& rules) {
  using enum Op;
  // These are plain formulas in exp and log, which overflow early and cancel near 0.
  avoid_kernels(rules, {kSinh, kCosh, kAsinh, kAcosh, kAtanh, kSoftplus, kLogSoftmax});
  rules[kErf].supports = is_erf_of_gelu;
  rules[kTanh].adapt = adapt_tanh;
  rules[kSin].emit = rules[kCos].emit = emit_trigonometric;
  avoid_kernels(rules, {kTan});
  for (const Op op : {kRelu, kClamp, kSigmoid, kTanh}) {
    rules[op].keep_nan = restore_nan_outside_convolutions;
  }
  for (const Op op : {kMin, kMax, kSign}) rules[op].keep_nan = restore_nan;
  for (const Op op : {kAdd, kSub, kMul, kDiv, kRem, kMin, kMax}) {
    rules[op].adapt = broadcast_float64;
  }
  rules[kBitcast] = {.adapt = refuse_bitcast};
  rules[kPow].adapt = adapt_pow;
  rules[kCast] = {.emit = emit_cast, .adapt = adapt_cast};
  rules[kHardSigmoid].emit = emit_hard_sigmoid;
  rules[kAdd].emit = emit_add;
}

}  // namespace tensorferry::onnx::opencv

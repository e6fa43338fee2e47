
#include "ir/families/quantization.h"

#include "export/onnx/rules.h"
#include "export/onnx/rules/barrier.h"

namespace tensorferry::onnx {
namespace {

/// The first opset with 16-bit integers.
constexpr int kWideIntegersOpset = 21;

Names emit_linear(Emitter& e, const Node& node, std::string_view op_type, DType integers) {
  const Quantization q = quantization_of(node);
  const Ints shape = q.is_per_axis() ? Ints{std::ssize(q.scales)} : Ints();
  const Tensor zero_points = Tensor::of_ints(integers, shape, q.zero_points);
  // With session.x64quantprecision, ONNX Runtime fails on int8 weights that share zero points.
  const bool are_weights = node.input(0).constant() != nullptr && integers == DType::kI8;
  const Names inputs{e.name(node.input(0)),
                     e.constant(Tensor::of_reals(DType::kF32, shape, q.scales)),
                     are_weights ? e.own_constant(zero_points) : e.constant(zero_points)};
  return {e.node(op_type, inputs, q.is_per_axis() ? Attributes{{"axis", q.axis}} : Attributes())};
}

Names emit_quantize(Emitter& e, const Node& node) {
  return emit_linear(e, node, "QuantizeLinear", node.type().dtype);
}

bool can_quantize(const Node& node, DType /*dtype*/, int opset) {
  return size_of(node.type().dtype) == 1 || opset >= kWideIntegersOpset;
}

bool has_linear_kernel(const Emitter& e, const Node& node) {
  const DType dtype = node.input(0).dtype();
  return runs("DequantizeLinear", dtype, e.opset()) &&
         runs_in(e.profile(), "DequantizeLinear", dtype, e.opset()) &&
         (dtype != DType::kI32 || is_symmetric(quantization_of(node)));
}

/// For weights, ONNX Runtime computes this once as it loads, but DequantizeLinear on every run.
Name emit_arithmetic(Emitter& e, const Node& node) {
  const Value x = node.input(0);
  const Quantization q = quantization_of(node);
  const Ints shape = parameter_shape(q, x);
  Name reals = e.cast(e.name(x), DType::kF32);
  // ONNX Runtime crashes as it folds a Transpose into a product across a Cast.
  if (written_as(x).is(Op::kTranspose)) reals = barrier(e, reals, x.rank());
  if (q.scales.empty()) return reals;
  if (!is_symmetric(q)) {
    reals = e.node("Sub", {reals, e.constant(Tensor::of_ints(DType::kF32, shape, q.zero_points))});
  }
  return e.node("Mul", {reals, e.constant(Tensor::of_reals(DType::kF32, shape, q.scales))});
}

Names emit_dequantize(Emitter& e, const Node& node) {
  if (node.has(NodeFlag::kAsArithmetic) || !has_linear_kernel(e, node)) {
    return {emit_arithmetic(e, node)};
  }
  return emit_linear(e, node, "DequantizeLinear", node.input(0).dtype());
}

}  // namespace

void add_quantization_rules(Rules& rules) {
  rules[Op::kQuantize] = {"QuantizeLinear", emit_quantize, can_quantize};
  rules[Op::kDequantize] = {.emit = emit_dequantize};
}

}  // namespace tensorferry::onnx

// Quantized ops are written as float operators between DEQUANTIZE and QUANTIZE. Where a builtin has
// an integer kernel, integer_kernels.cc then takes those two away.
#include "ir/families/quantization.h"

#include "export/tflite/rules.h"

namespace tensorferry::tflite {
namespace {

bool has_kernel(const Quantization& q, DType integers) {
  if (q.scales.size() != 1) return false;
  return size_of(integers) == 1 || (integers == DType::kI16 && q.zero_points.front() == 0);
}

bool can_quantize(const Node& node, DType /*dtype*/) {
  return has_kernel(quantization_of(node), node.type().dtype);
}

bool can_dequantize(const Node& node, DType dtype) {
  const Value x = node.input(0);
  return dtype == x.dtype() &&
         (x.constant() != nullptr || has_kernel(quantization_of(node), dtype));
}

Ids emit_quantize(Emitter& e, const Node& node) {
  return {e.quantize(e.id(node.input(0)), node.type().dtype, quantization_of(node))};
}

Ids emit_dequantize(Emitter& e, const Node& node) {
  const Value x = node.input(0);
  const Quantization q = quantization_of(node);
  if (const Tensor* stored = x.constant()) return {e.small_weights(*stored, q)};
  return {e.op(Builtin::kDequantize, {e.labelled(e.id(x), q)}, node.type())};
}

}  // namespace

void add_quantization_rules(Rules& rules) {
  rules[Op::kQuantize] = {Builtin::kQuantize, kFloat, emit_quantize, can_quantize};
  rules[Op::kDequantize] = {Builtin::kDequantize, kAnyDType, emit_dequantize, can_dequantize};
}

}  // namespace tensorferry::tflite

#include "ir/families/quantization.h"
#include "ir/op_info.h"
#include "ir/rewriter.h"
#include "passes/quantize/quantize.h"

namespace tensorferry::quantizer {
namespace {

/// If `x` is a uint8 that is made of the int8 for the same reals, those reals.
Value reals_behind(Value x) {
  if (!x.is(Op::kQuantize) || x.dtype() != DType::kU8) return {};
  const Value reals = x.input(0);
  const bool is_shifted = reals.is(Op::kDequantize) && reals.input(0).dtype() == DType::kI8 &&
                          quantization_of(*reals.node) == as_signed(quantization_of(*x.node));
  return is_shifted ? reals : Value();
}

/// Each uint8 is computed as int8 and then shifted. That step is pruned unless an output wants it.
class Standardizer : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  Values rewrite(const Node& node, const Node& /*old*/) override {
    if (node.inputs.empty()) return {};
    const Value x = node.input(0);
    if (node.op == Op::kCast && node.type().dtype == DType::kF32) {
      const bool are_pixels = is_integer(x.dtype()) && size_of(x.dtype()) == 1;
      return are_pixels ? Values{dequantize(b, x, {.scales = {1}})} : Values();
    }
    if (node.op == Op::kQuantize && node.type().dtype == DType::kU8) {
      const Quantization q = as_signed(quantization_of(node));
      return {b.make(node.op, {dequantize(b, quantize(b, x, q, DType::kI8), q)}, node.attrs)};
    }
    const Value reals = reals_behind(x);
    if (node.op == Op::kDequantize) {
      if (x.constant() != nullptr) return info_of(node.op).decompose(b, node);
      return reals ? Values{dequantize(b, reals.input(0), as_signed(quantization_of(node)))}
                   : Values();
    }
    const bool moves = reals && only_copies(node) && !quantization_of(*x.node).is_per_axis() &&
                       node.inputs.size() == 1 && node.types.size() == 1;
    if (!moves) return {};
    return {b.make(Op::kQuantize, {b.make(node.op, {reals}, node.attrs)}, x.attrs())};
  }
};

}  // namespace

Graph standardize(const Graph& graph) { return Standardizer(graph).run(); }

}  // namespace tensorferry::quantizer

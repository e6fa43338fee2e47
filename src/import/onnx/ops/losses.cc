#include "import/lowering/arithmetic.h"
#include "import/onnx/registry.h"
#include "ir/axes.h"

namespace tensorferry::onnx {
namespace {

/// A log_softmax that keeps the digits of a logarithm near 0, which is all there is to a small
/// loss.
Value precise_log_softmax(Builder& b, Value x, int64_t axis) {
  const Value shifted = x - b.reduce(Op::kReduceMax, x, {axis}, true);
  const Value is_largest = b.equal(shifted, 0);
  const auto total = [&](Value terms) { return b.reduce(Op::kReduceSum, terms, {axis}, true); };
  const Value smaller = total(b.select(is_largest, 0, b.apply(Op::kExp, shifted)));
  const Value ties = total(b.cast(is_largest, x.dtype())) - 1;
  return shifted - b.apply(Op::kLog1p, smaller + ties);
}

/// `x` again, with that in the place of a log_softmax just before it.
Value with_precise_logarithms(Builder& b, Value x, int moves = 2) {
  if (x.is(Op::kLogSoftmax)) {
    return precise_log_softmax(b, lowering::widened(b, x.input(0)), x.as<AxisAttrs>().axis);
  }
  if (moves == 0 || !(x.is(Op::kReshape) || x.is(Op::kTranspose))) return lowering::widened(b, x);
  return b.make(x.node->op, {with_precise_logarithms(b, x.input(0), moves - 1)}, x.attrs());
}

/// The classes are along the second axis of `logarithms`.
Value likelihood_loss(Builder& b, const SourceNode& node, Value logarithms) {
  const DType dtype = logarithms.dtype();
  Value labels = b.cast(node.input(1), DType::kI64);
  const Value counts = node.has("ignore_index") ? b.not_equal(labels, node.integer("ignore_index"))
                                                : b.scalar(DType::kBool, 1);
  labels = b.select(counts, labels, 0);
  const Value stated = node.has_input(2) ? b.gather(b.cast(node.input(2), dtype), labels, 0)
                                         : b.full(dtype, labels.shape(), 1);
  const Value weights = b.select(counts, stated, 0);
  const Value chosen = b.squeeze(b.gather_elements(logarithms, b.unsqueeze(labels, 1), 1), {1});
  Value loss = b.select(counts, -chosen * weights, 0);
  const auto reduction = node.choice("reduction", {"mean", "sum", "none"});
  const auto total = [&](Value x) { return b.reduce(Op::kReduceSum, x, axis_range(0, x.rank())); };
  if (reduction != "none") loss = total(loss);
  if (reduction == "mean") loss = loss / total(weights);
  return b.cast(loss, node.input(0).dtype());
}

Value negative_log_likelihood(Builder& b, const SourceNode& node) {
  return likelihood_loss(b, node, with_precise_logarithms(b, node.input(0)));
}

Values softmax_cross_entropy(Builder& b, const SourceNode& node) {
  const Value logarithms = precise_log_softmax(b, lowering::widened(b, node.input(0)), 1);
  return {likelihood_loss(b, node, logarithms), b.cast(logarithms, node.input(0).dtype())};
}

}  // namespace

void register_losses(Registry& ops) {
  ops.add("NegativeLogLikelihoodLoss", negative_log_likelihood);
  ops.add("SoftmaxCrossEntropyLoss", softmax_cross_entropy);
}

}  // namespace tensorferry::onnx

#include "import/lowering/arithmetic.h"
#include "import/onnx/registry.h"
#include "ir/axes.h"

namespace tensorferry::onnx {
namespace {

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
  return likelihood_loss(b, node, lowering::widened(b, node.input(0)));
}

Values softmax_cross_entropy(Builder& b, const SourceNode& node) {
  const Value logarithms = b.softmax(lowering::widened(b, node.input(0)), 1, Op::kLogSoftmax);
  return {likelihood_loss(b, node, logarithms), b.cast(logarithms, node.input(0).dtype())};
}

}  // namespace

void register_losses(Registry& ops) {
  ops.add("NegativeLogLikelihoodLoss", negative_log_likelihood);
  ops.add("SoftmaxCrossEntropyLoss", softmax_cross_entropy);
}

}  // namespace tensorferry::onnx

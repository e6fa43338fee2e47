// Softmax losses, each with its gradient.
#include "import/tf/registry.h"
#include "ir/axes.h"

namespace tensorferry::tf {
namespace {

Values dense_cross_entropy(Builder& b, const SourceNode& node) {
  const Value labels = node.input(1);
  const Value logits =
      b.broadcast_to(node.input(0), broadcast_shapes(node.input(0).shape(), labels.shape()));
  return {b.reduce(Op::kReduceSum, labels * -b.softmax(logits, -1, Op::kLogSoftmax), {-1}),
          b.softmax(logits, -1) - labels};
}

Values sparse_cross_entropy(Builder& b, const SourceNode& node) {
  const Value logits = node.input(0);
  require(logits.rank() == 2, "the logits have rank {}, not 2", logits.rank());
  const Value labels = b.reshape(b.cast(node.input(1), DType::kI64), {logits.dim(0), 1});
  const Value own = b.gather_elements(b.softmax(logits, 1, Op::kLogSoftmax), labels, 1);
  const Value one_hot = b.cast(b.equal(labels, b.iota(logits.dim(1))), logits.dtype());
  return {-b.squeeze(own, {1}), b.softmax(logits, 1) - one_hot};
}

}  // namespace

void register_cross_entropy_ops(Registry& ops) {
  const OpTraits traits{.outputs = "loss backprop"};
  ops.add("SoftmaxCrossEntropyWithLogits", dense_cross_entropy, traits);
  ops.add("SparseSoftmaxCrossEntropyWithLogits", sparse_cross_entropy, traits);
}

}  // namespace tensorferry::tf

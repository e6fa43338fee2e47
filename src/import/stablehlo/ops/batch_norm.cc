// Batch normalization, with given statistics or the batch's own, and its gradient.
#include "import/stablehlo/registry.h"
#include "ir/axes.h"

namespace tensorferry::stablehlo {
namespace {

/// The operand of a batch normalization, and the vectors that have an element for each feature.
class Features {
 public:
  Features(Builder& b, const Operation& op)
      : b_(b),
        x_(op.input(0)),
        axis_(op.axis("feature_index", x_.rank())),
        epsilon_(op.real("epsilon")) {}

  /// A vector, shaped to broadcast against the operand.
  [[nodiscard]] Value spread(Value vector) const {
    return b_.reshape(vector, chain({x_.dim(axis_)}, Dims(x_.rank() - axis_ - 1, 1)));
  }
  [[nodiscard]] Value total(Op reduction, Value y) const {
    return b_.reduce(reduction, y, other_axes({axis_}, x_.rank()));
  }
  [[nodiscard]] Value centred(Value mean) const { return x_ - spread(mean); }
  [[nodiscard]] Value over_deviation(Value vector, Value variance) const {
    return spread(vector * b_.apply(Op::kRsqrt, variance + epsilon_));
  }

 private:
  Builder& b_;
  Value x_;
  int64_t axis_;
  double epsilon_;
};

Value normalized(const Features& features, const Operation& op, Value mean, Value variance) {
  const Value centred = features.centred(mean);
  const Value scaled = centred * features.over_deviation(op.input(1), variance);
  return scaled + features.spread(op.input(2));
}

Value batch_norm_inference(Builder& b, const Operation& op) {
  return normalized(Features(b, op), op, op.input(3), op.input(4));
}

Values batch_norm_training(Builder& b, const Operation& op) {
  const Features features(b, op);
  const Value mean = features.total(Op::kReduceMean, op.input(0));
  const Value centred = features.centred(mean);
  const Value variance = features.total(Op::kReduceMean, centred * centred);
  return {normalized(features, op, mean, variance), mean, variance};
}

/// The gradients of the operand, the scale and the offset.
Values batch_norm_grad(Builder& b, const Operation& op) {
  const Features features(b, op);
  const Value variance = op.input(3);
  const Value gradient = op.input(4);
  const Value centred = features.centred(op.input(2));
  const Value standard = centred * features.over_deviation(b.scalar(variance.dtype(), 1), variance);
  const Value weighted = gradient * standard;
  const Value along = standard * features.spread(features.total(Op::kReduceMean, weighted));
  const Value rest = gradient - features.spread(features.total(Op::kReduceMean, gradient)) - along;
  return {rest * features.over_deviation(op.input(1), variance),
          features.total(Op::kReduceSum, weighted), features.total(Op::kReduceSum, gradient)};
}

}  // namespace

void register_batch_norm_ops(Registry& ops) {
  ops.add("stablehlo.batch_norm_inference", batch_norm_inference);
  ops.add("stablehlo.batch_norm_training", batch_norm_training);
  ops.add("stablehlo.batch_norm_grad", batch_norm_grad);
}

}  // namespace tensorferry::stablehlo

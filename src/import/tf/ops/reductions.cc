// Reductions, and the search for the largest elements.
#include <cmath>

#include "import/lowering/reductions.h"
#include "import/tf/broadcasting.h"
#include "import/tf/registry.h"
#include "ir/axes.h"

namespace tensorferry::tf {
namespace {

Value reduce(Builder& b, const SourceNode& node, Op op, Value x) {
  return lowering::reduce(b, op, x, node.input(1), node.flag("keep_dims"));
}

Translator reduction(Op op) {
  return [op](Builder& b, const SourceNode& node) { return reduce(b, node, op, node.input(0)); };
}

/// Real or complex. If the number of axes is not known, nor is the rank, but the gradient of a
/// broadcast goes on to a Reshape, which needs only the elements.
Operand sum(Builder& b, const SourceNode& node) {
  Operand total = node.operand(0).kind == Operand::Kind::kComplex ? node.operand(0) : node.input(0);
  const Value axes = node.input(1);
  const bool keeps_dims = node.flag("keep_dims");
  const bool lacks_rank = !keeps_dims && !axes.size().is_constant() && total.any_part().rank() > 0;
  for (Value& x : total.parts) {
    const Value summed =
        keeps_dims || lacks_rank ? sum_stretched_axes(b, x, node.operand(1)) : Value();
    x = summed ? summed : lowering::reduce(b, Op::kReduceSum, x, axes, keeps_dims || lacks_rank);
  }
  if (!lacks_rank) return total;
  Operand refused =
      node.import().fail({node.op(), node.def().name}, lowering::unknown_rank_of_reduction());
  refused.parts = total.parts;
  return refused;
}

/// Rounded down. Newton's step on the exact remainder makes up for the digits that float32 lacks.
Value integer_root(Builder& b, Value x) {
  const auto excess = [&](Value root) { return b.cast(x, DType::kI64) - root * root; };
  const auto nearest = [&](Value real) { return b.cast(b.apply(Op::kRound, real), DType::kI64); };
  const Value estimate = b.apply(Op::kSqrt, b.cast(x, DType::kF32));
  const Value rough = nearest(estimate);
  const Value root = rough + nearest(b.cast(excess(rough), DType::kF32) / b.max(estimate * 2, 1));
  return b.cast(root - b.cast(b.less(excess(root), 0), DType::kI64), x.dtype());
}

Value euclidean_norm(Builder& b, const SourceNode& node) {
  const Value x = node.input(0);
  const Value total = reduce(b, node, Op::kReduceSum, x * x);
  return is_float(x.dtype()) ? b.apply(Op::kSqrt, total) : integer_root(b, total);
}

Value l2_loss(Builder& b, const SourceNode& node) {
  const Value x = node.input(0);
  return b.reduce(Op::kReduceSum, x * x * 0.5, axis_range(0, x.rank()));
}

Translator arg_extreme(Op op) {
  return [op](Builder& b, const SourceNode& node) {
    return b.cast(lowering::arg_extreme(b, op, node.input(0), node.dim(1)),
                  node.dtype("output_type", DataType::kInt64));
  };
}

/// k is an attribute in the first version of an op, and the last operand in the second.
Dim k_of(const SourceNode& node) {
  return node.has("k") ? Dim(node.integer("k")) : node.dim(node.input_count() - 1, {.lower = 0});
}

Values top_k(Builder& b, const SourceNode& node) {
  const Values found = b.top_k(node.input(0), k_of(node));
  return {found[0], b.cast(found[1], node.dtype("index_type", DataType::kInt32))};
}

/// Ties count in the target's favour. A target out of range, or any score in the row that is not
/// finite, gives false.
Value in_top_k(Builder& b, const SourceNode& node) {
  const Value scores = node.input(0);
  require(scores.rank() == 2, "the predictions have rank {}, not 2", scores.rank());
  const Value is_target =
      b.equal(b.unsqueeze(b.cast(node.input(1), DType::kI64), 1), b.iota(scores.dim(1)));
  const Value own = b.reduce(Op::kReduceSum, b.select(is_target, scores, 0), {1}, true);
  const Value better = b.reduce(Op::kReduceSum, b.cast(b.less(own, scores), DType::kI64), {1});
  const Value is_finite = b.less(b.apply(Op::kAbs, scores), HUGE_VAL);
  return b.less(better, k_of(node)) & b.reduce(Op::kReduceMax, is_target, {1}) &
         b.reduce(Op::kReduceMin, is_finite, {1});
}

}  // namespace

void register_reduction_ops(Registry& ops) {
  constexpr std::string_view kAxes = "the number of axes must be fixed, unless keep_dims is set";
  const OpTraits any{.limits = kAxes};
  const OpTraits linear{.partwise = true, .limits = kAxes};
  ops.add(
      "Sum", sum,
      {.limits = "the number of axes must be fixed, unless keep_dims is set or a Reshape follows"});
  ops.add("Mean", reduction(Op::kReduceMean), linear);
  ops.add("Prod", reduction(Op::kReduceProd), any);
  ops.add({"Min", "All"}, reduction(Op::kReduceMin), any);
  ops.add({"Max", "Any"}, reduction(Op::kReduceMax), any);
  ops.add("EuclideanNorm", euclidean_norm, any);
  ops.add("L2Loss", l2_loss);
  ops.add("ArgMin", arg_extreme(Op::kArgMin));
  ops.add("ArgMax", arg_extreme(Op::kArgMax));
  ops.add({"TopK", "TopKV2"}, top_k,
          {.outputs = "values indices", .limits = "always sorted; NaN has no defined place"});
  ops.add({"InTopK", "InTopKV2"}, in_top_k);
}

}  // namespace tensorferry::tf

// Reductions, and running totals.
#include "import/lowering/reductions.h"

#include "import/lowering/arithmetic.h"
#include "import/lowering/shapes.h"
#include "import/onnx/registry.h"
#include "ir/axes.h"
#include "ir/families/indexing.h"

namespace tensorferry::onnx {
namespace {

/// Reduces along a node's axes.
class Reducer {
 public:
  Reducer(Builder& b, const SourceNode& node)
      : b_(b), axes_(node.list("axes", 1)), keeps_dims_(node.flag("keepdims", true)) {
    const int64_t count = node.flag("noop_with_empty_axes") ? 0 : node.input(0).rank();
    if (!axes_ || axes_.size() == 0) axes_ = b.vector(to_dims(axis_range(0, count)));
  }

  Value operator()(Op op, Value x) const { return lowering::reduce(b_, op, x, axes_, keeps_dims_); }
  [[nodiscard]] Value keeping_dims(Op op, Value x) const {
    return lowering::reduce(b_, op, x, axes_, true);
  }

 private:
  Builder& b_;
  Value axes_;
  bool keeps_dims_;
};

auto reduction_by(Op op) {
  return [op](Builder& b, const SourceNode& node) { return Reducer(b, node)(op, node.input(0)); };
}

/// The translator for a formula round a sum. One that `needs_floats` gets them for integers too.
auto formula_of(Value (*formula)(Builder&, const Reducer&, Value), bool needs_floats) {
  return [=](Builder& b, const SourceNode& node) {
    const DType dtype = node.input(0).dtype();
    const Value x = needs_floats && is_integer(dtype) ? b.cast(node.input(0), DType::kF64)
                                                      : lowering::widened(b, node.input(0));
    return b.cast(formula(b, Reducer(b, node), x), dtype);
  };
}

Value sum_of_magnitudes(Builder& b, const Reducer& reduce, Value x) {
  return reduce(Op::kReduceSum, b.apply(Op::kAbs, x));
}

Value sum_of_squares(Builder& /*b*/, const Reducer& reduce, Value x) {
  return reduce(Op::kReduceSum, x * x);
}

Value euclidean_norm(Builder& b, const Reducer& reduce, Value x) {
  return b.apply(Op::kSqrt, sum_of_squares(b, reduce, x));
}

Value log_of_sum(Builder& b, const Reducer& reduce, Value x) {
  return b.apply(Op::kLog, reduce(Op::kReduceSum, x));
}

Value log_sum_exp(Builder& b, const Reducer& reduce, Value x) {
  const Value largest = reduce.keeping_dims(Op::kReduceMax, x);
  const Value shift = b.select(b.less(b.apply(Op::kAbs, largest), HUGE_VAL), largest, 0);
  const Value rest = log_of_sum(b, reduce, b.apply(Op::kExp, x - shift));
  return rest + b.reshape(shift, rest.shape());
}

auto place_of_extreme(Op op) {
  return [op](Builder& b, const SourceNode& node) {
    const Value x = node.input(0);
    const int64_t axis = node.integer("axis", 0);
    const bool keeps_dims = node.flag("keepdims", true);
    if (!node.flag("select_last_index")) return b.reduce(op, x, {axis}, keeps_dims);
    return (x.dim(axis) - 1) - b.reduce(op, b.reverse(x, {axis}), {axis}, keeps_dims);
  };
}

Value running_sum(Builder& b, const SourceNode& node) {
  return lowering::cumsum(b, node.input(0), node.dim(1), node.flag("exclusive"),
                          node.flag("reverse"));
}

Value running_product(Builder& b, const SourceNode& node) {
  const bool is_exclusive = node.flag("exclusive");
  const int64_t backwards = node.flag("reverse") ? 1 : 0;
  const auto products = [&](int64_t axis) {
    Value x = node.input(0);
    if (is_exclusive) {
      const Value shifted = b.pad_axis(x, axis, 1 - backwards, backwards, 1);
      x = b.slice_axis(shifted, axis, backwards, x.dim(axis));
    }
    const auto times = [](Value earlier, Value later) { return earlier * later; };
    return Values{running_totals(b, x, axis, times, backwards == 1)};
  };
  return lowering::along_axis(b, node.dim(1), node.input(0).rank(), products).front();
}

Value running_log_sum_exp(Builder& b, const SourceNode& node) {
  const Value x = lowering::widened(b, node.input(0));
  const auto join = [&](Value one, Value other) {
    const Value larger = b.max(one, other);
    const Value ratio = b.apply(Op::kExp, b.min(one, other) - larger);
    return b.select(b.apply(Op::kIsInf, larger), larger, larger + b.apply(Op::kLog1p, ratio));
  };
  const int64_t axis = normalize_axis(node.integer("axis", 0), x.rank());
  return b.cast(running_totals(b, x, axis, join), node.input(0).dtype());
}

}  // namespace

void register_reductions(Registry& ops) {
  ops.add("ReduceSum", reduction_by(Op::kReduceSum));
  ops.add("ReduceMean", reduction_by(Op::kReduceMean));
  ops.add("ReduceProd", reduction_by(Op::kReduceProd));
  ops.add("ReduceMin", reduction_by(Op::kReduceMin));
  ops.add("ReduceMax", reduction_by(Op::kReduceMax));
  ops.add("ReduceL1", formula_of(sum_of_magnitudes, /*needs_floats=*/false));
  ops.add("ReduceSumSquare", formula_of(sum_of_squares, /*needs_floats=*/false));
  ops.add("ReduceL2", formula_of(euclidean_norm, /*needs_floats=*/true));
  ops.add("ReduceLogSum", formula_of(log_of_sum, /*needs_floats=*/true));
  ops.add("ReduceLogSumExp", formula_of(log_sum_exp, /*needs_floats=*/true));
  ops.add("ArgMin", place_of_extreme(Op::kArgMin));
  ops.add("ArgMax", place_of_extreme(Op::kArgMax));
  ops.add("CumSum", running_sum);
  ops.add("CumProd", running_product);
  ops.add("LogCumSumExp", running_log_sum_exp);
}

}  // namespace tensorferry::onnx

// TensorFlow's functions that reduce, accumulate, sort and search along axes.
#include <algorithm>

#include "import/keras/functions/arrays.h"
#include "import/keras/normalization.h"
#include "import/keras/tf_ops/functions.h"
#include "import/lowering/indexing.h"
#include "import/lowering/reductions.h"
#include "ir/axes.h"

namespace tensorferry::keras {
namespace {

constexpr std::string_view kReduction =
    "input_tensor, axis|reduction_indices=None, keepdims|keep_dims=False";

Implementation reducing_op(std::string_view op) {
  return [=](Builder& b, const Invocation& call) {
    const Operand x = call[0].operand();
    const Value axes = call["axis"].is_none() ? b.iota(x.any_part().rank(), DType::kI32)
                                              : call["axis"].as(DType::kI32);
    return tensorflow_op(call.layer(), op, {x, axes}, {{"keep_dims", call["keepdims"].flag()}});
  };
}

/// The `formula` keeps its axes.
Implementation reducing_formula(Value (*formula)(Builder&, Value, const Ints&)) {
  return [=](Builder& b, const Invocation& call) {
    const Ints axes = call["axis"].axes_of(call.input());
    return drop_reduced(b, formula(b, call.input(), axes), axes, call["keepdims"].flag());
  };
}

Value deviation_over(Builder& b, Value x, const Ints& axes) {
  return b.apply(Op::kSqrt, variance_over(b, x, axes));
}

Values mean_and_variance(Builder& b, const Invocation& call) {
  return reals_of(
      chain(reducing_formula(mean_over)(b, call), reducing_formula(variance_over)(b, call)));
}

Value count_nonzero(Builder& b, const Invocation& call) {
  const Value ones = b.cast(call[0].as(DType::kBool), DType::kI64);
  const Value counts =
      b.reduce(Op::kReduceSum, ones, call["axis"].axes_of(ones), call["keepdims"].flag());
  return b.cast(counts, call["dtype"].dtype());
}

Implementation place_of(std::string_view op) {
  return [=](Builder& b, const Invocation& call) {
    const Value axis = b.scalar(DType::kI32, call["axis"].is_none() ? 0 : call["axis"].dim());
    return tensorflow_op(call.layer(), op, {call.input(), axis},
                         {{"output_type", call["output_type"].constant()}});
  };
}

/// Just a pair of axes makes a norm one of matrices. It keeps the axes.
Value norm_over(Builder& b, const Invocation& call, const Ints& axes) {
  if (axes.size() != 2 || call["axis"].is_none())
    return vector_norm(b, call.input(), call["ord"], axes);
  return matrix_norm(b, call.input(), call["ord"], axes[0], axes[1]);
}

Value norm(Builder& b, const Invocation& call) {
  const Ints axes = call["axis"].axes_of(call.input());
  return drop_reduced(b, norm_over(b, call, axes), axes, call["keepdims"].flag());
}

Values normalize(Builder& b, const Invocation& call) {
  const Value length = norm_over(b, call, call["axis"].axes_of(call.input()));
  return {call.input() / length, length};
}

Value unit_length(Builder& b, const Invocation& call) {
  return l2_normalize(b, call.input(), call["axis"].axes_of(call.input()), call["epsilon"].real());
}

Value clip_by_norm(Builder& b, const Invocation& call) {
  const Value x = call.input();
  const Value most = b.max(call["clip_norm"].as(x.dtype()), 0);
  const Value squares = b.reduce(Op::kReduceSum, x * x, call["axes"].axes_of(x), true);
  const Value length = b.apply(Op::kSqrt, squares);
  return b.select(b.less(most, length), x * most / length, x);
}

/// `result` is 0 for the elements, and 1 for their places.
Implementation sorting(size_t result) {
  return [=](Builder& b, const Invocation& call) {
    const bool descends = call["direction"].text() == "DESCENDING";
    return sort_along(b, along(b, call.input(), call["axis"]), descends)[result];
  };
}

Value search_sorted(Builder& b, const Invocation& call) {
  const Values given = reals_of(alike(b, call.first(2)));
  const auto as_rows = [&](Value x) {
    return b.reshape(x, {product(part(x.shape(), 0, x.rank() - 1)), x.dim(-1)});
  };
  const Value sorted = as_rows(given[0]);
  const Value places =
      lowering::count_before(b, sorted, as_rows(given[1]), call["side"].text() == "right");
  return b.reshape(b.cast(places, call["out_type"].dtype()), given[1].shape());
}

Operands in_top_k(Builder& /*b*/, const Invocation& call) {
  return tensorflow_op(
      call.layer(), "InTopKV2",
      {call["predictions"].operand(), call["targets"].operand(), call["k"].operand()});
}

/// The sum of each segment, over the number of its rows or the root of that.
Implementation scaled_segment_sums(bool takes_root) {
  return [=](Builder& b, const Invocation& call) {
    const Value data = call.input(0);
    const Value ids = call.input(1);
    const auto sums = [&](Value x) {
      return lowering::reduce_unsorted_segments(b, x, ids, call["num_segments"].size(),
                                                Combine::kAdd);
    };
    const Dims rows = chain(ids.shape(), Dims(std::max<int64_t>(data.rank() - ids.rank(), 0), 1));
    const Value counts = b.max(sums(b.full(data.dtype(), rows, 1)), 1);
    return sums(data) / (takes_root ? b.apply(Op::kSqrt, counts) : counts);
  };
}

void register_segment_functions(Registry& tf) {
  constexpr std::string_view kSorted = "data, segment_ids:own";
  define_op(tf, "math.segment_max", "SegmentMax", kSorted);
  define_op(tf, "math.segment_mean", "SegmentMean", kSorted);
  define_op(tf, "math.segment_min", "SegmentMin", kSorted);
  define_op(tf, "math.segment_prod", "SegmentProd", kSorted);
  define_op(tf, "math.segment_sum", "SegmentSum", kSorted);
  constexpr std::string_view kUnsorted = "data, segment_ids:own, num_segments:own";
  define_op(tf, "math.unsorted_segment_max", "UnsortedSegmentMax", kUnsorted);
  define_op(tf, "math.unsorted_segment_min", "UnsortedSegmentMin", kUnsorted);
  define_op(tf, "math.unsorted_segment_prod", "UnsortedSegmentProd", kUnsorted);
  define_op(tf, "math.unsorted_segment_sum", "UnsortedSegmentSum", kUnsorted);
  define(tf, "math.unsorted_segment_mean", kUnsorted, scaled_segment_sums(false));
  define(tf, "math.unsorted_segment_sqrt_n", kUnsorted, scaled_segment_sums(true));
  define_op(tf, "dynamic_partition", "DynamicPartition", "data, partitions:own, *, num_partitions");
}

}  // namespace

void register_reducing_functions(Registry& tf) {
  define(tf, "math.reduce_all compat.v1.math.reduce_all", kReduction, reducing_op("All"));
  define(tf, "math.reduce_any compat.v1.math.reduce_any", kReduction, reducing_op("Any"));
  define(tf, "math.reduce_max compat.v1.math.reduce_max", kReduction, reducing_op("Max"));
  define(tf, "math.reduce_mean compat.v1.math.reduce_mean", kReduction, reducing_op("Mean"));
  define(tf, "math.reduce_min compat.v1.math.reduce_min", kReduction, reducing_op("Min"));
  define(tf, "math.reduce_prod compat.v1.math.reduce_prod", kReduction, reducing_op("Prod"));
  define(tf, "math.reduce_sum compat.v1.math.reduce_sum", kReduction, reducing_op("Sum"));
  define(tf, "math.reduce_euclidean_norm", kReduction, reducing_op("EuclideanNorm"));
  define(tf, "math.reduce_logsumexp compat.v1.math.reduce_logsumexp", kReduction,
         reducing_formula(log_sum_exp));
  define(tf, "math.reduce_std", kReduction, reducing_formula(deviation_over));
  define(tf, "math.reduce_variance", kReduction, reducing_formula(variance_over));
  // TensorFlow does not use the shift either.
  define(tf, "nn.moments compat.v1.nn.moments",
         "x, axis|axes, shift=None, keepdims|keep_dims=False", mean_and_variance);
  define(tf, "math.count_nonzero compat.v1.math.count_nonzero",
         "input|input_tensor, axis|reduction_indices=None, keepdims|keep_dims=False, dtype=int64",
         count_nonzero);
  constexpr std::string_view kPlace = "input, axis|dimension=None, output_type=int64";
  define(tf, "math.argmax compat.v1.math.argmax", kPlace, place_of("ArgMax"));
  define(tf, "math.argmin compat.v1.math.argmin", kPlace, place_of("ArgMin"));

  define(tf, "norm compat.v1.norm", "tensor, ord=euclidean, axis=None, keepdims|keep_dims=False",
         norm);
  define(tf, "linalg.normalize", "tensor, ord=euclidean, axis=None", normalize);
  define(tf, "math.l2_normalize compat.v1.math.l2_normalize", "x, axis|dim=None, epsilon=1e-12",
         unit_length);
  define(tf, "clip_by_norm", "t, clip_norm, axes=None", clip_by_norm);

  constexpr std::string_view kRunning = "x, axis:own=0, *, exclusive=False, reverse=False";
  define_op(tf, "math.cumprod", "Cumprod", kRunning);
  define_op(tf, "math.cumsum", "Cumsum", kRunning);
  define_op(tf, "math.cumulative_logsumexp", "CumulativeLogsumexp", kRunning);
  register_segment_functions(tf);

  define(tf, "sort", "values, axis=-1, direction=ASCENDING", sorting(0));
  define(tf, "argsort", "values, axis=-1, direction=ASCENDING, stable=False", sorting(1));
  define(tf, "searchsorted", "sorted_sequence, values, side=left, out_type=int32", search_sorted);
  define_op(tf, "math.top_k", "TopKV2", "input, k:own=1, *, sorted=True, index_type=int32");
  define(tf, "math.in_top_k", "targets, predictions, k", in_top_k);
  define(tf, "compat.v1.math.in_top_k", "predictions, targets, k", in_top_k);
  define_op(tf, "math.invert_permutation", "InvertPermutation", "x");
  define_op(tf, "unique", "Unique", "x, *, out_idx=int32");
  define_op(tf, "unique_with_counts", "UniqueWithCounts", "x, *, out_idx=int32");
}

}  // namespace tensorferry::keras

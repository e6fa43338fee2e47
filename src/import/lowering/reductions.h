#pragma once

#include "ir/builder.h"
#include "support/errors.h"

// Reductions along axes that need not be constant, and over the rows that share an id.
namespace tensorferry::lowering {

/// See Builder::reduce. No axis may be named twice.
Value reduce(Builder& b, Op op, Value x, Value axes, bool keep_dims);
/// What that throws if it drops a number of axes that is not known.
Refusal unknown_rank_of_reduction();
/// `op` is kArgMin or kArgMax.
Value arg_extreme(Builder& b, Op op, Value x, Dim along);
Value cumsum(Builder& b, Value x, Dim along, bool exclusive, bool reverse);

/// x / (bias + alpha * the sum of the squares of the channels within `radius`)^beta.
struct LocalResponse {
  int64_t radius;
  double bias;
  double alpha;
  double beta;
};
Value normalize_locally(Builder& b, Value given, const LocalResponse& settings);
/// `y` is the result of that, and `dy` its gradient.
Value local_response_gradient(Builder& b, Value given, Value y, Value dy,
                              const LocalResponse& settings);

/// How a segment's total is scaled by the number of its rows.
enum class Scale { kNone, kMean, kSqrtN };

/// The extreme of an empty segment is 0.
Value reduce_segments(Builder& b, Value data, Value ids, Dim count, Combine combine, Scale scale);
Value scaled_by_size(Builder& b, Value totals, Value ids, Scale scale);
/// One more than the last of these sorted ids.
Dim segment_count(Builder& b, Value ids);
/// This starts from finite extremes, which empty segments keep, and drops rows with negative ids.
Value reduce_unsorted_segments(Builder& b, Value data, Value ids, Dim count, Combine combine);

}  // namespace tensorferry::lowering

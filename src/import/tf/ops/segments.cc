// Reductions over the rows that share an id, and histograms.
#include "import/lowering/reductions.h"
#include "import/tf/patches.h"
#include "import/tf/registry.h"
#include "import/tf/row_splits.h"
#include "ir/axes.h"
#include "ir/families/indexing.h"

namespace tensorferry::tf {
namespace {

using lowering::Scale;

Translator sorted_segments(Combine combine, Scale scale = Scale::kNone) {
  return [=](Builder& b, const SourceNode& node) {
    const Value ids = node.input(1);
    return lowering::reduce_segments(b, node.input(0), ids, lowering::segment_count(b, ids),
                                     combine, scale);
  };
}

Translator sparse_segments(Scale scale) {
  return [=](Builder& b, const SourceNode& node) {
    const Value ids = node.input(2);
    const Dim count =
        node.input_count() > 3 ? node.dim(3, {.lower = 0}) : lowering::segment_count(b, ids);
    return lowering::reduce_segments(b, b.gather(node.input(0), node.input(1), 0), ids, count,
                                     Combine::kAdd, scale);
  };
}

/// Each row that was read gets its segment's gradient. V2 gives only those rows, and their numbers.
Translator sparse_segments_gradient(Scale scale) {
  return [=](Builder& b, const SourceNode& node) -> Values {
    const Value dy = node.input(0);
    const Value indices = node.input(1);
    const Value ids = node.input(2);
    const Dim rows = node.dim(3, {.lower = 0});
    const Value shares = b.gather(lowering::scaled_by_size(b, dy, ids, scale), ids, 0);
    const auto sums = [&](Value places, Dim count) {
      const Dims shape = chain({count}, part(dy.shape(), 1, dy.rank()));
      return scatter_rows(b, b.full(dy.dtype(), shape, 0), places, shares, Combine::kAdd);
    };
    if (!node.op().ends_with("V2")) return {sums(indices, rows)};
    const Value is_read = b.less(0, count_occurrences(b, indices, rows));
    const Value numbers = true_places(b, is_read);
    const Value places = b.gather(b.cumsum(b.cast(is_read, DType::kI64), 0, true), indices, 0);
    return {sums(places, numbers.dim(0)), b.cast(numbers, indices.dtype())};
  };
}

Translator unsorted_segments(Combine combine) {
  return [=](Builder& b, const SourceNode& node) {
    const Value data = node.input(0);
    const Value ids = node.input(1);
    const Dim count = node.dim(2, {.lower = 0});
    if (combine == Combine::kAdd) {
      if (const Value folded = segment_sum_as_fold(b, data, ids, count)) return folded;
    }
    return lowering::reduce_unsorted_segments(b, data, ids, count, combine);
  };
}

/// A histogram for each of `row_count` rows. The node's last operands are size and weights.
Value histograms(Builder& b, const SourceNode& node, Value values, Value rows, Dim row_count) {
  values = b.cast(values, DType::kI64);
  const Dim size = node.dim(node.input_count() - 2, {.lower = 0});
  const Value given = b.flatten(node.input(node.input_count() - 1));
  const bool is_binary = node.flag("binary_output");
  // No weights means ones, and whether there are any may be known only at run time.
  const Value ones = b.full(given.dtype(), {values.size()}, 1);
  const Value weights =
      is_binary ? ones : b.slice_axis(b.concat({given, ones}, 0), 0, 0, values.size());
  const Value bins = scatter_valid_rows(
      b, b.full(given.dtype(), {row_count * size}, 0), b.flatten(rows * size + values),
      b.flatten(b.less(values, size)), weights, is_binary ? Combine::kReplace : Combine::kAdd);
  return b.reshape(bins, {row_count, size});
}

Value bincount(Builder& b, const SourceNode& node) {
  const Value values = node.input(0);
  if (node.op() == "DenseBincount" && values.rank() == 2) {
    return histograms(b, node, values, b.unsqueeze(b.iota(values.dim(0)), 1), values.dim(0));
  }
  return b.flatten(histograms(b, node, values, b.scalar(DType::kI64, 0), 1));
}

Value ragged_bincount(Builder& b, const SourceNode& node) {
  const RowSplits splits(b, node.input(0));
  const Value values = node.input(1);
  return histograms(b, node, values, b.assume(splits.rows(), values.shape()), splits.row_count());
}

Value sparse_bincount(Builder& b, const SourceNode& node) {
  const Value values = node.input(1);
  const Dims shape = node.sizes(2);
  if (shape.size() < 2) return b.flatten(histograms(b, node, values, b.scalar(DType::kI64, 0), 1));
  const Value rows = b.assume(b.take(node.input(0), 1, 0), values.shape());
  return histograms(b, node, values, rows, shape.front());
}

}  // namespace

void register_segment_ops(Registry& ops) {
  const OpTraits linear{.partwise = true};
  ops.add("SegmentSum", sorted_segments(Combine::kAdd), linear);
  ops.add("SegmentMean", sorted_segments(Combine::kAdd, Scale::kMean), linear);
  ops.add("SegmentProd", sorted_segments(Combine::kMul));
  ops.add("SegmentMin", sorted_segments(Combine::kMin));
  ops.add("SegmentMax", sorted_segments(Combine::kMax));
  ops.add("UnsortedSegmentSum", unsorted_segments(Combine::kAdd), linear);
  ops.add("UnsortedSegmentProd", unsorted_segments(Combine::kMul));
  ops.add("UnsortedSegmentMin", unsorted_segments(Combine::kMin));
  ops.add("UnsortedSegmentMax", unsorted_segments(Combine::kMax));
  ops.add({"SparseSegmentSum", "SparseSegmentSumWithNumSegments"}, sparse_segments(Scale::kNone));
  ops.add({"SparseSegmentMean", "SparseSegmentMeanWithNumSegments"}, sparse_segments(Scale::kMean));
  ops.add({"SparseSegmentSqrtN", "SparseSegmentSqrtNWithNumSegments"},
          sparse_segments(Scale::kSqrtN));
  const OpTraits with_rows{.outputs = "output sorted_unique_indices"};
  ops.add("SparseSegmentSumGrad", sparse_segments_gradient(Scale::kNone));
  ops.add("SparseSegmentSumGradV2", sparse_segments_gradient(Scale::kNone), with_rows);
  ops.add("SparseSegmentMeanGrad", sparse_segments_gradient(Scale::kMean));
  ops.add("SparseSegmentMeanGradV2", sparse_segments_gradient(Scale::kMean), with_rows);
  ops.add("SparseSegmentSqrtNGrad", sparse_segments_gradient(Scale::kSqrtN));
  ops.add("SparseSegmentSqrtNGradV2", sparse_segments_gradient(Scale::kSqrtN), with_rows);
  ops.add({"Bincount", "DenseBincount"}, bincount);
  ops.add("RaggedBincount", ragged_bincount);
  ops.add("SparseBincount", sparse_bincount);
}

}  // namespace tensorferry::tf

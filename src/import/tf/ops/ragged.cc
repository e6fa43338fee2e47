// Ragged tensors, which travel as a partition for each ragged axis and their flat values.
#include "import/tf/registry.h"
#include "import/tf/row_splits.h"
#include "ir/axes.h"
#include "ir/families/indexing.h"

namespace tensorferry::tf {
namespace {

Values ragged_gather(Builder& b, const SourceNode& node) {
  const int64_t levels = node.input_count() - 2;
  const Value indices = node.input(levels + 1);
  require(indices.rank() > 0, "the indices are a scalar");
  Values results;
  for (int64_t axis = 1; axis < indices.rank(); ++axis) {
    results.push_back(b.iota(product(part(indices.shape(), 0, axis)) + 1) * indices.dim(axis));
  }
  Value picked = b.flatten(indices);
  for (const Value splits : node.inputs(0, levels)) {
    const RowSplits from(b, splits);
    const auto to = RowSplits::of_lengths(b, b.gather(from.lengths(), picked, 0));
    results.push_back(to.splits());
    picked = b.gather(b.gather(from.splits(), picked, 0), to.rows(), 0) + to.columns();
  }
  for (Value& splits : results) splits = b.cast(splits, node.input(0).dtype());
  return chain(results, {b.gather(node.input(levels), picked, 0)});
}

Values to_sparse(Builder& b, const SourceNode& node) {
  const int64_t levels = node.input_count() - 1;
  const Value values = node.input(levels);
  const Value places = unravel(b, b.iota(values.size()), values.shape());
  // Both lists grow outwards from the dense axes of the values.
  Values coordinates{b.slice_axis(places, 1, 1, values.rank() - 1)};
  Dims shape = part(values.shape(), 1, values.rank());
  Value elements = b.slice_axis(places, 1, 0, 1);
  for (int64_t level = levels - 1; level >= 0; --level) {
    const RowSplits splits(b, node.input(level));
    coordinates = chain({b.gather(splits.columns(), elements, 0)}, coordinates);
    shape = chain({splits.longest_row()}, shape);
    elements = b.gather(splits.rows(), elements, 0);
  }
  return {b.concat(chain({elements}, coordinates), 1), b.flatten(values),
          b.vector(chain({node.input(0).dim(0) - 1}, shape))};
}

/// The partitions of a RaggedTensorToTensor node, outermost first.
std::vector<RowSplits> partitions_of(Builder& b, const SourceNode& node) {
  constexpr int64_t kFirst = 3;
  std::vector<RowSplits> partitions;
  const std::vector<std::string>& kinds = node.list("row_partition_types").strings;
  for (int64_t i = 0; i < std::ssize(kinds); ++i) {
    if (kinds[i] == "ROW_SPLITS") {
      partitions.emplace_back(b, node.input(kFirst + i));
    } else if (kinds[i] == "VALUE_ROWIDS" && i > 0) {
      const Dim rows =
          partitions.empty() ? node.dim(kFirst, {.lower = 0}) : partitions.back().element_count();
      partitions.push_back(
          RowSplits::of_lengths(b, count_occurrences(b, node.input(kFirst + i), rows)));
    } else {
      require(kinds[i] == "FIRST_DIM_SIZE" && i == 0, "partition {} cannot be {}", i, kinds[i]);
    }
  }
  require(!partitions.empty(), "there is no row partition");
  return partitions;
}

Value ragged_to_dense(Builder& b, const SourceNode& node) {
  const std::vector<RowSplits> partitions = partitions_of(b, node);
  const Dims wanted = node.input(0).rank() == 0 ? Dims() : node.dims(0, {.lower = -1});
  const auto size_of_axis = [&](size_t axis, Dim natural) {
    if (axis >= wanted.size() || wanted[axis] == -1) return natural;
    const Dim size = wanted[axis];
    return always_le(0, size) ? size : b.opaque_size(if_less(size, 0, natural, size));
  };
  // For each place in the result so far, its row counted from 1; 0 stands for padding.
  const Dim row_count = partitions.front().row_count();
  Value sources = b.iota(size_of_axis(0, row_count));
  sources = b.select(b.less(sources, row_count), sources + 1, 0);
  for (const RowSplits& splits : partitions) {
    const Value columns = b.iota(size_of_axis(sources.rank(), splits.longest_row()));
    const auto of_source = [&](Value per_row) {
      return b.unsqueeze(b.gather(b.pad_axis(per_row, 0, 1, 0), sources, 0), -1);
    };
    sources = b.select(b.less(columns, of_source(splits.lengths())),
                       of_source(splits.starts() + 1) + columns, 0);
  }
  const Value values = node.input(1);
  const Value padding =
      b.broadcast_to(node.input(2), chain({1}, part(values.shape(), 1, values.rank())));
  return b.gather(b.concat({padding, values}, 0), sources, 0);
}

}  // namespace

void register_ragged_ops(Registry& ops) {
  ops.add("RaggedGather", ragged_gather, {.outputs = "output_nested_splits* output_dense_values"});
  ops.add("RaggedTensorToSparse", to_sparse,
          {.outputs = "sparse_indices sparse_values sparse_dense_shape"});
  ops.add("RaggedTensorToTensor", ragged_to_dense, {.partwise = true});
}

}  // namespace tensorferry::tf

#include "import/tf/ragged_variants.h"

#include "import/common/list.h"
#include "import/tf/registry.h"
#include "import/tf/row_splits.h"

namespace tensorferry::tf {
namespace {

/// Such a list declares this for the shape of its elements. Like -1, it tells nothing of them.
constexpr int kPackedRows = -2;
constexpr const char* kOneRaggedAxis = "only a tensor with one ragged axis can be packed by rows";

Operand pack_rows(Builder& b, const SourceNode& node) {
  const bool is_batch = node.flag("batched_input");
  require(node.input_count() == (is_batch ? 2 : 1), kOneRaggedAxis);
  if (!is_batch) return node.input(0);
  const Value lengths = RowSplits(b, node.input(0)).lengths();
  const List empty = List::blank(b, b.scalar(DType::kI32, kPackedRows), 0);
  return empty.split_from(node.input(1), lengths).operand();
}

Values unpack_rows(Builder& b, const SourceNode& node) {
  const bool is_batch = node.operand(0).kind == Operand::Kind::kList;
  require(node.integer("input_ragged_rank") <= 0 &&
              node.integer("output_ragged_rank") == (is_batch ? 1 : 0),
          kOneRaggedAxis);
  if (!is_batch) return {node.input(0)};
  const Values rows =
      List(b, node.operand(0)).filled(node.dtype("Tvalues"), {}, {}).concatenated({});
  const Value splits = RowSplits::of_lengths(b, rows[1]).splits();
  return {b.cast(splits, node.dtype("Tsplits", DataType::kInt64)), rows[0]};
}

}  // namespace

std::optional<Dims> shape_of_packed_rows(Builder& b, const Operand& operand) {
  if (operand.kind != Operand::Kind::kList || operand.parts.empty() ||
      operand.parts.back().single_number() != kPackedRows) {
    return std::nullopt;
  }
  return Dims{List(b, operand).length()};
}

void register_ragged_variant_ops(Registry& ops) {
  constexpr std::string_view kLimits = "as `tf.map_fn` uses it, with one ragged axis";
  ops.add("RaggedTensorToVariant", pack_rows, {.limits = kLimits});
  ops.add("RaggedTensorFromVariant", unpack_rows,
          {.outputs = "output_nested_splits* output_dense_values", .limits = kLimits});
}

}  // namespace tensorferry::tf

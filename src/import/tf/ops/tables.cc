// Hash tables. They get their entries by running the model's own initializers at import.

#include "import/lowering/tables.h"
#include "import/tf/registry.h"
#include "import/tf/resources.h"
#include "import/tf/vocabulary.h"

namespace tensorferry::tf {
namespace {

/// A dense table has its empty and its deleted key as operands.
Operand declare(Builder& /*b*/, const SourceNode& node) {
  lowering::TableKind kind{.keys = node.dtype("key_dtype"),
                           .value = {node.dtype("value_dtype")},
                           .is_mutable = node.op().find("Mutable") != std::string::npos,
                           .blank_keys = node.inputs(0, node.input_count())};
  if (const auto& shapes = node.list("value_shape").shapes; !shapes.empty()) {
    require(shapes.front().has_value(), "the shape of its values is unknown");
    kind.value.shape = to_dims(*shapes.front());
  }
  return lowering::declare_table(node.import(), resource_key(node), kind);
}

lowering::Table table_of(const SourceNode& node) { return {node.import(), node.operand(0)}; }

Operands fill_from_tensors(Builder& /*b*/, const SourceNode& node) {
  const Value values = node.input(2);
  const Tensor& keys = node.constant(1);
  table_of(node).fill(keys, values);
  return {};
}

Operands fill_from_file(Builder& b, const SourceNode& node) {
  const lowering::Table table = table_of(node);
  const auto [keys, values] = read_vocabulary(node, table.keys().dtype(), table.values().dtype());
  table.fill(keys, b.constant(values));
  return {};
}

Value find(Builder& /*b*/, const SourceNode& node) {
  return table_of(node).find(node.input(1), node.input(2));
}

Value table_size(Builder& b, const SourceNode& node) {
  return b.scalar(DType::kI64, table_of(node).keys().size());
}

}  // namespace

void register_table_ops(Registry& ops) {
  ops.add({"HashTable", "HashTableV2"}, declare, {.limits = "integer or string keys"});
  ops.add({"MutableHashTableV2", "MutableHashTableOfTensorsV2", "MutableDenseHashTableV2"}, declare,
          {.limits = "the model may read it, but not change it"});
  ops.add({"InitializeTable", "InitializeTableV2", "LookupTableImport", "LookupTableImportV2"},
          fill_from_tensors, {.writes = true, .limits = "constant keys"});
  ops.add({"InitializeTableFromTextFile", "InitializeTableFromTextFileV2"}, fill_from_file,
          {.writes = true, .limits = "the file must lie in the model's folder"});
  ops.add({"LookupTableFind", "LookupTableFindV2"}, find);
  ops.add({"LookupTableSize", "LookupTableSizeV2"}, table_size);
}

}  // namespace tensorferry::tf

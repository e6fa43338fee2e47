#include "export/tflite/strings.h"

#include "ir/axes.h"
#include "ir/op_info.h"

namespace tensorferry::tflite {
namespace {

bool reads_table(const Node& node) { return node.op == Op::kGather && node.input(0).rank() == 1; }

bool keeps_order(const Node& node) { return node.op == Op::kReshape || node.op == Op::kAssume; }

Value table_of(Value x) {
  return reads_table(*x.node) || keeps_order(*x.node) ? table_of(x.input(0)) : x;
}

/// Where the elements of `x` are in its flattened table.
Value places_of(Builder& b, Value x) {
  if (reads_table(*x.node)) {
    const Value source = x.input(0);
    return table_of(source) == source ? b.cast(x.input(1), DType::kI32)
                                      : b.gather(places_of(b, source), x.input(1), 0);
  }
  return b.reshape(keeps_order(*x.node) ? places_of(b, x.input(0)) : b.iota(x.size(), DType::kI32),
                   x.shape());
}

Values tables_of(const Node& node) {
  Values tables;
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    if (info_of(node.op).is_data(i)) tables.push_back(table_of(node.input(i)));
  }
  return tables;
}

bool are_all_one(const Values& tables) {
  return std::ranges::count(tables, tables.front()) == std::ssize(tables);
}

}  // namespace

bool moves_strings(const Node& node) {
  if (info_of(node.op).role != Role::kMoves || data_dtype(node) != DType::kString) return false;
  const Values tables = tables_of(node);
  return !keeps_order(node) &&
         (are_all_one(tables) || std::ranges::all_of(tables, &Value::constant));
}

Values move_places(Builder& b, const Node& node) {
  if (reads_table(node)) return {};
  const Values tables = tables_of(node);
  const bool shares_table = are_all_one(tables);
  std::vector<std::string> joined;
  Values inputs = node.inputs;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!info_of(node.op).is_data(i)) continue;
    inputs[i] = places_of(b, node.input(i)) + joined.size();
    if (!shares_table) joined = chain(joined, table_of(node.input(i)).constant()->strings());
  }
  const Value table = shares_table ? b.flatten(tables.front())
                                   : b.constant(Tensor::of_strings({std::ssize(joined)}, joined));
  return {b.gather(table, b.make(node.op, inputs, node.attrs), 0)};
}

}  // namespace tensorferry::tflite

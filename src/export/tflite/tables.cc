#include <map>
#include <utility>

#include "export/tflite/model_passes.h"

namespace tensorferry::tflite {
namespace {

/// Tables and variables share their numbers, and LiteRT counts those of variables up from 0.
constexpr int32_t kFirstTableNumber = 1 << 24;

class Tables {
 public:
  explicit Tables(Model& model) : model_(model) {}

  /// The operator that gives the handle of the table with these constant keys and values.
  Operator handle_of(Id keys, Id values) {
    const auto [entry, is_new] = numbers_.try_emplace({keys, values}, std::ssize(numbers_));
    if (is_new) {
      const Operator table = init_.operators.emplace_back(declare(entry->second));
      init_.operators.push_back({Builtin::kHashtableImport, {table.outputs.front(), keys, values}});
    }
    return declare(entry->second);
  }

  /// It fills all tables so far.
  [[nodiscard]] const Subgraph& initializer() const { return init_; }

 private:
  Operator declare(int32_t number) {
    const auto handle = static_cast<Id>(model_.tensors.size());
    model_.tensors.push_back({.name = "table:" + std::to_string(handle),
                              .shape = {1},
                              .signature = {1},
                              .is_resource = true});
    return {Builtin::kHashtable,
            {},
            {handle},
            {{HashtableSlot::kId, kFirstTableNumber + number},
             {HashtableSlot::kKeyType, code_of(DType::kString)},
             {HashtableSlot::kValueType, code_of(DType::kI64)}}};
  }

  Model& model_;
  std::map<std::pair<Id, Id>, int32_t> numbers_;
  Subgraph init_{"tables"};
};

}  // namespace

void declare_tables(Model& model) {
  Tables tables(model);
  for (Subgraph& subgraph : model.subgraphs) {
    for (Operator& op : std::exchange(subgraph.operators, {})) {
      if (op.builtin == Builtin::kHashtableFind) {
        subgraph.operators.push_back(tables.handle_of(op.inputs[0], op.inputs[1]));
        op.inputs = {subgraph.operators.back().outputs.front(), op.inputs[2], op.inputs[3]};
      }
      subgraph.operators.push_back(std::move(op));
    }
  }
  if (tables.initializer().operators.empty()) return;
  const auto index = static_cast<int32_t>(model.subgraphs.size());
  for (const Signature& signature : model.signatures) {
    std::vector<Operator>& main = model.subgraphs[signature.subgraph].operators;
    main.insert(main.begin(), {Builtin::kCallOnce, {}, {}, {{CallOnceSlot::kSubgraph, index}}});
  }
  model.subgraphs.push_back(tables.initializer());
}

}  // namespace tensorferry::tflite

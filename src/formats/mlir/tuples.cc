#include "formats/mlir/tuples.h"

#include <algorithm>
#include <unordered_map>

#include "formats/common/damage.h"
#include "formats/mlir/attributes.h"

namespace tensorferry::mlir {
namespace {

bool is_tuple(const StoredType* type) { return type->kind == StoredType::Kind::kTuple; }

class TupleFlattener {
 public:
  explicit TupleFlattener(StoredModule& module)
      : module_(module), steps_left_(kStepsPerByte * module.storage.content.size()) {}

  void flatten(StoredFunction& function) {
    function.argument_attributes = repeated(function.argument_attributes, function.body.arguments);
    function.result_attributes = repeated(function.result_attributes, function.body.results);
    flatten(function.body);
  }

 private:
  static constexpr size_t kStepsPerByte = 16;

  void count_steps(size_t steps) {
    if (steps > steps_left_) damaged("its tuples have far more members than it has bytes");
    steps_left_ -= steps;
  }

  std::vector<const StoredType*> leaves_of(const StoredType* type) {
    std::vector<const StoredType*> leaves;
    for (std::vector pending{type}; !pending.empty();) {
      const StoredType* next = pending.back();
      pending.pop_back();
      count_steps(1 + next->members.size());
      pending.insert(pending.end(), next->members.rbegin(), next->members.rend());
      if (!is_tuple(next)) leaves.push_back(next);
    }
    return leaves;
  }

  /// Each item as often as its value has members.
  template <typename Item>
  std::vector<Item> repeated(const std::vector<Item>& items, const ValueIds& values) {
    std::vector<Item> all;
    for (size_t i = 0; i < items.size(); ++i) {
      all.insert(all.end(), leaves_of(module_.values[values[i]]).size(), items[i]);
    }
    return all;
  }

  ValueIds used(const ValueIds& values) {
    ValueIds flat;
    for (const ValueId value : values) {
      const auto found = members_.find(value);
      const ValueIds& members = found == members_.end() ? ValueIds{value} : found->second;
      count_steps(members.size());
      flat.insert(flat.end(), members.begin(), members.end());
    }
    return flat;
  }

  ValueIds defined(const ValueIds& values) {
    for (const ValueId value : values) {
      if (!is_tuple(module_.values[value])) continue;
      ValueIds& members = members_[value];
      for (const StoredType* leaf : leaves_of(module_.values[value])) {
        members.push_back(module_.values.size());
        module_.values.push_back(leaf);
      }
    }
    return used(values);
  }

  /// What a get_tuple_element takes.
  ValueIds chosen_member(const StoredOp& op) {
    const auto* index = find_as<int64_t>(op.attributes, "index");
    const StoredType* tuple = op.operands.size() == 1 ? module_.values[op.operands[0]] : nullptr;
    if (!tuple || !index || *index < 0 || *index >= std::ssize(tuple->members)) {
      damaged("a tuple lacks the member that is taken from it");
    }
    size_t first = 0;
    for (int64_t i = 0; i < *index; ++i) first += leaves_of(tuple->members[i]).size();
    const ValueIds all = used(op.operands);
    const auto begin = all.begin() + static_cast<ptrdiff_t>(first);
    return {begin, begin + std::ssize(leaves_of(tuple->members[*index]))};
  }

  void stand_in(const ValueIds& results, ValueIds members) {
    if (results.size() != 1 || leaves_of(module_.values[results[0]]).size() != members.size()) {
      damaged("a tuple does not have the members that its type lists");
    }
    members_[results[0]] = std::move(members);
  }

  void flatten(StoredRegion& region) {
    region.argument_names = repeated(region.argument_names, region.arguments);
    region.arguments = defined(region.arguments);
    for (StoredOp& op : std::exchange(region.ops, {})) {
      if (op.name == "stablehlo.tuple") {
        stand_in(op.results, used(op.operands));
      } else if (op.name == "stablehlo.get_tuple_element") {
        stand_in(op.results, chosen_member(op));
      } else {
        op.operands = used(op.operands);
        for (StoredRegion& inner : op.regions) flatten(inner);
        op.results = defined(op.results);
        region.ops.push_back(std::move(op));
      }
    }
    region.results = used(region.results);
  }

  StoredModule& module_;
  size_t steps_left_;
  std::unordered_map<ValueId, ValueIds> members_;
};

}  // namespace

void flatten_tuples(StoredModule& module) {
  if (std::ranges::none_of(module.values, is_tuple)) return;
  TupleFlattener flattener(module);
  for (auto& [name, function] : module.functions) flattener.flatten(function);
}

}  // namespace tensorferry::mlir

#include "export/tflite/state.h"

#include <algorithm>
#include <unordered_set>

#include "export/tflite/profile.h"
#include "ir/axes.h"

namespace tensorferry::tflite {
namespace {

using enum Builtin;

Id add_tensor(Model& model, TensorInfo info) {
  info.name += ":" + std::to_string(model.tensors.size());
  model.tensors.push_back(std::move(info));
  return static_cast<Id>(model.tensors.size() - 1);
}

/// XNNPACK would keep a variable at its first size. One whose sizes are open is therefore stored as
/// plain integers, which XNNPACK leaves alone.
TensorInfo as_stored(const TensorInfo& value) {
  const size_t bytes = size_of(value.dtype);
  const DType dtype = bytes == 8 ? DType::kI64 : bytes == 2 ? DType::kI16 : DType::kI32;
  return {value.name, dtype, value.shape, value.signature};
}

Builtin conversion_for(const TensorInfo& value) {
  return size_of(value.dtype) == 1 ? kCast : kBitcast;
}

void read_open(Model& model, Id handle, Id result, std::vector<Operator>& operators) {
  const TensorInfo stored = as_stored(model.tensors[result]);
  const Ints rank{std::ssize(stored.shape)};
  // READ_VARIABLE resizes only a result that is declared without axes.
  const Id unranked = add_tensor(model, {stored.name, stored.dtype});
  const Id sizes = add_tensor(model, {stored.name, DType::kI32, rank, rank});
  const Id ranked = add_tensor(model, stored);
  operators.push_back({kReadVariable, {handle}, {unranked}});
  operators.push_back({kShape, {unranked}, {sizes}, index_type(DType::kI32)});
  operators.push_back({kReshape, {unranked, sizes}, {ranked}});
  operators.push_back({conversion_for(model.tensors[result]), {ranked}, {result}});
}

void assign_open(Model& model, Id handle, Id value, std::vector<Operator>& operators) {
  const Id stored = add_tensor(model, as_stored(model.tensors[value]));
  operators.push_back({conversion_for(model.tensors[value]), {value}, {stored}});
  operators.push_back({kAssignVariable, {handle, stored}});
}

}  // namespace

bool stays_inside(const Port& input, const Options& options) {
  const Profile& profile = profile_named(options.runtime);
  if (!profile.is_litert() && find_kernel(profile, kVarHandle) == nullptr) return false;
  return !input.variable.empty() && options.state.empty() && input.default_value &&
         input.default_value->dtype() != DType::kString;
}

void keep_inside(Model& model, const std::map<std::string, InnerVariable>& variables) {
  if (variables.empty()) return;
  Subgraph init{"init"};
  const auto init_index = static_cast<int32_t>(model.subgraphs.size());
  std::vector<Operator> reads{{kCallOnce, {}, {}, {{CallOnceSlot::kSubgraph, init_index}}}};
  std::vector<Operator> assignments;
  std::unordered_set<Id> inner;
  for (const auto& [name, variable] : variables) {
    const Id handle = add_tensor(model, {.name = name, .is_resource = true});
    reads.push_back(
        {kVarHandle,
         {},
         {handle},
         {{VarHandleSlot::kContainer, std::string()}, {VarHandleSlot::kSharedName, name}}});
    init.operators.push_back(reads.back());
    const bool changes = variable.new_value != kAbsent;
    if (std::ranges::count(model.tensors[variable.old_value].signature, -1) > 0) {
      assign_open(model, handle, variable.start, init.operators);
      read_open(model, handle, variable.old_value, reads);
      if (changes) assign_open(model, handle, variable.new_value, assignments);
    } else {
      init.operators.push_back({kAssignVariable, {handle, variable.start}});
      reads.push_back({kReadVariable, {handle}, {variable.old_value}});
      if (changes) assignments.push_back({kAssignVariable, {handle, variable.new_value}});
    }
    inner.insert({variable.old_value, variable.new_value});
  }
  Subgraph& main = model.subgraphs.front();
  // The assignments come last, so that a call that fails leaves the state as it was.
  main.operators = chain(std::move(reads), main.operators, assignments);
  std::erase_if(main.inputs, [&](Id id) { return inner.contains(id); });
  std::erase_if(main.outputs, [&](Id id) { return inner.contains(id); });
  model.subgraphs.push_back(std::move(init));
}

}  // namespace tensorferry::tflite

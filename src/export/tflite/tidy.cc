
#include <algorithm>
#include <ranges>
#include <unordered_map>

#include "export/tflite/model_passes.h"

namespace tensorferry::tflite {
namespace {

/// Fitting ranks leaves chains of reshapes, through more axes than XNNPACK takes.
void skip_inner_reshapes(Subgraph& subgraph) {
  std::unordered_map<Id, Id> sources;
  for (Operator& op : subgraph.operators) {
    if (op.builtin != Builtin::kReshape) continue;
    if (const auto inner = sources.find(op.inputs[0]); inner != sources.end()) {
      op.inputs[0] = inner->second;
    }
    sources[op.outputs[0]] = op.inputs[0];
  }
}

ReaderCounts drop_unused(Subgraph& subgraph, const Ids& checks) {
  ReaderCounts uses;
  for (const Id output : subgraph.outputs) ++uses[output];
  for (const Id check : checks) ++uses[check];
  std::vector<Operator> needed;
  for (Operator& op : std::views::reverse(subgraph.operators)) {
    if (std::ranges::none_of(op.outputs, [&](Id id) { return uses.contains(id); })) continue;
    for (const Id input : op.inputs) ++uses[input];
    needed.push_back(std::move(op));
  }
  std::ranges::reverse(needed);
  subgraph.operators = std::move(needed);
  return uses;
}

Activation activation_of(Builtin builtin) {
  if (builtin == Builtin::kRelu) return kFusedRelu;
  if (builtin == Builtin::kRelu6) return kFusedRelu6;
  return builtin == Builtin::kReluN1To1 ? kFusedReluN1To1 : kNoActivation;
}

/// Whether `producer` took on the work of `next`, which is all that reads its result, perhaps
/// through a reshape or a slice.
bool absorb(Operator& producer, const Operator& next, const std::vector<TensorInfo>& tensors) {
  const int slot = activation_slot_of(producer.builtin);
  if (slot < 0 || producer.option(slot) != kNoActivation) return false;
  if (const Activation activation = activation_of(next.builtin); activation != kNoActivation) {
    producer.options[slot] = int8_t{activation};
    return true;
  }
  if (producer.builtin != Builtin::kFullyConnected || producer.inputs[2] != kAbsent ||
      next.builtin != Builtin::kAdd) {
    return false;
  }
  const TensorInfo& bias = tensors[next.inputs[1]];
  const auto spans_last_axis = [&](Id id) {
    const Ints& sizes = tensors[id].signature;
    return !sizes.empty() && bias.shape == Ints{sizes.back()};
  };
  if (!bias.data || !spans_last_axis(producer.outputs[0]) || !spans_last_axis(next.inputs[0])) {
    return false;
  }
  producer.inputs[2] = next.inputs[1];
  return true;
}

}  // namespace

void tidy(Subgraph& subgraph, const std::vector<TensorInfo>& tensors, const Ids& checks) {
  skip_inner_reshapes(subgraph);
  const ReaderCounts uses = drop_unused(subgraph, checks);
  std::vector<Operator> kept;
  std::unordered_map<Id, size_t> producers;
  const auto sole_source = [&](const Operator& op) {
    const auto found = producers.find(op.inputs.front());
    return found != producers.end() && uses.at(found->first) == 1 ? &kept[found->second] : nullptr;
  };
  for (Operator& op : subgraph.operators) {
    const Id result = op.outputs.front();
    Operator* last = sole_source(op);
    const bool only_moves =
        last != nullptr && (last->builtin == Builtin::kReshape || last->builtin == Builtin::kSlice);
    Operator* worker = only_moves ? sole_source(*last) : last;
    if (worker != nullptr && absorb(*worker, op, tensors)) {
      last->outputs = {result};
      producers[result] = last - kept.data();
    } else {
      producers[result] = kept.size();
      kept.push_back(std::move(op));
    }
  }
  subgraph.operators = std::move(kept);
}

}  // namespace tensorferry::tflite

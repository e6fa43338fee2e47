// Each signature is emitted as a model of its own, and those are then joined.
#include <algorithm>
#include <set>

#include "export/tflite/emitter.h"
#include "export/tflite/model_passes.h"
#include "export/tflite/tflite.h"
#include "ir/constants/boxes.h"
#include "support/crc32c.h"

namespace tensorferry::tflite {
namespace {

uint32_t checksum_of(const Tensor& data) {
  uint32_t checksum = 0;
  const auto add = [&](std::string_view bytes) { checksum = crc32c(bytes, checksum); };
  if (data.dtype() == DType::kString) {
    std::ranges::for_each(data.strings(), add);
  } else {
    read_in_runs(data, add);
  }
  return checksum;
}

/// By content, since each signature has laid its weights out by itself.
bool is_same_constant(const TensorInfo& one, const TensorInfo& other) {
  if (one.dtype != other.dtype || one.shape != other.shape ||
      one.quantization != other.quantization || one.data->dtype() != other.data->dtype()) {
    return false;
  }
  if (*one.data == *other.data) return true;
  return one.data->dtype() == DType::kString
             ? one.data->strings() == other.data->strings()
             : one.data->bytes().view() == other.data->bytes().view();
}

class Joiner {
 public:
  Joiner() { whole_.signatures.clear(); }

  void add(const std::string& key, Model part) {
    part_ = std::move(part);
    ids_.assign(part_.tensors.size(), kAbsent);
    whole_.description = part_.description;
    whole_.signatures.push_back({key, static_cast<int32_t>(whole_.subgraphs.size())});

    std::set<int32_t> initializers;
    for (const Operator& op : part_.subgraphs.front().operators) {
      if (op.builtin == Builtin::kCallOnce) initializers.insert(op.option(CallOnceSlot::kSubgraph));
    }
    places_.clear();
    auto next = static_cast<int32_t>(whole_.subgraphs.size());
    for (int32_t i = 0; i < std::ssize(part_.subgraphs); ++i) {
      places_.push_back(initializers.contains(i) ? kAbsent : next++);
    }
    for (size_t i = 0; i < places_.size(); ++i) {
      Subgraph& subgraph = part_.subgraphs[i];
      renumber(subgraph);
      if (places_[i] == kAbsent) {
        add_to_initializer(subgraph);
        continue;
      }
      subgraph.name = i == 0 ? key : key + "/" + subgraph.name;
      whole_.subgraphs.push_back(std::move(subgraph));
    }
  }

  /// LiteRT runs an initializer once, whichever signature calls it first. With one for each, a
  /// signature's first call would undo what the others had done.
  Model finish() && {
    if (initializer_.operators.empty()) return std::move(whole_);
    const auto place = static_cast<int32_t>(whole_.subgraphs.size());
    for (const Signature& signature : whole_.signatures) {
      for (Operator& op : whole_.subgraphs[signature.subgraph].operators) {
        if (op.builtin == Builtin::kCallOnce) op.options[CallOnceSlot::kSubgraph] = place;
      }
    }
    whole_.subgraphs.push_back(std::move(initializer_));
    return std::move(whole_);
  }

 private:
  void renumber(Subgraph& subgraph) {
    renumber(subgraph.inputs);
    renumber(subgraph.outputs);
    for (Operator& op : subgraph.operators) {
      renumber(op.inputs);
      renumber(op.outputs);
      for (const int slot : subgraph_slots_of(op.builtin))
        op.options[slot] = places_[op.option(slot)];
    }
  }

  void renumber(Ids& ids) {
    for (Id& id : ids) {
      if (id == kAbsent) continue;
      if (ids_[id] == kAbsent) ids_[id] = adopt(std::move(part_.tensors[id]));
      id = ids_[id];
    }
  }

  Id adopt(TensorInfo tensor) {
    const auto id = static_cast<Id>(whole_.tensors.size());
    if (tensor.data) {
      Ids& alike = constants_[checksum_of(*tensor.data)];
      for (const Id known : alike) {
        if (is_same_constant(whole_.tensors[known], tensor)) return known;
      }
      alike.push_back(id);
    }
    whole_.tensors.push_back(std::move(tensor));
    return id;
  }

  /// Leaves out the variables that an earlier signature has started.
  void add_to_initializer(const Subgraph& own) {
    std::set<Id> spared;
    const auto is_spared = [&](Id id) { return spared.contains(id); };
    for (const Operator& op : own.operators) {
      if (op.builtin == Builtin::kVarHandle &&
          !variables_.insert(std::get<std::string>(op.options.at(VarHandleSlot::kSharedName)))
               .second) {
        spared.insert(op.outputs.front());
      } else if (std::ranges::none_of(op.inputs, is_spared)) {
        initializer_.operators.push_back(op);
      }
    }
  }

  Model whole_;
  Subgraph initializer_{"init"};
  std::set<std::string> variables_;
  std::unordered_map<uint32_t, Ids> constants_;
  // The model that is being added, and where its tensors and subgraphs go.
  Model part_;
  Ids ids_;
  std::vector<int32_t> places_;
};

Model emit_signatures(const Module& module, const Options& options,
                      std::vector<std::string>& notes) {
  if (module.functions.size() == 1)
    return Emitter(module.functions.front().graph, options).run(notes);
  Joiner joiner;
  for (const auto& [key, graph] : module.functions)
    joiner.add(key, Emitter(graph, options).run(notes));
  return std::move(joiner).finish();
}

}  // namespace

Model export_module(const Module& module, const Options& options, std::vector<std::string>& notes) {
  Model model = emit_signatures(module, options, notes);
  declare_tables(model);
  return model;
}

}  // namespace tensorferry::tflite

#include "formats/tf/object_graph.h"

#include <set>

#include "formats/common/damage.h"
#include "formats/common/wire.h"
#include "formats/tf/fields.h"
#include "formats/tf/signature.h"
#include "support/text.h"

namespace tensorferry::tf {
namespace {

template <typename Field>
std::vector<int64_t> repeated_integers(std::string_view message, Field field) {
  std::vector<int64_t> values;
  for (Message<Field> reader(message); reader.next();) {
    if (reader.field() != field) continue;
    for (std::string_view run = reader.varints(); !run.empty();) {
      values.push_back(static_cast<int64_t>(take_varint(run)));
    }
  }
  return values;
}

class ObjectGraph {
 public:
  explicit ObjectGraph(std::string_view message)
      : objects_(all_of(message, ObjectGraphField::kObject)) {}

  [[nodiscard]] bool empty() const { return objects_.empty(); }

  [[nodiscard]] std::string_view at(int64_t object) const {
    if (object < 0 || object >= std::ssize(objects_)) damaged("it lacks object {}", object);
    return objects_[object];
  }

  [[nodiscard]] std::map<std::string_view, int64_t> children(int64_t object) const {
    std::map<std::string_view, int64_t> found;
    for (const std::string_view child : all_of(at(object), ObjectField::kChild)) {
      found[bytes_of(child, ChildField::kName)] = integer_of(child, ChildField::kObject);
    }
    return found;
  }

  /// An optimizer's variables, by the variable that each serves and by name.
  [[nodiscard]] std::map<std::pair<int64_t, std::string_view>, int64_t> slots(
      int64_t object) const {
    std::map<std::pair<int64_t, std::string_view>, int64_t> found;
    for (const std::string_view slot : all_of(at(object), ObjectField::kSlot)) {
      found[{integer_of(slot, SlotField::kOriginal), bytes_of(slot, SlotField::kName)}] =
          integer_of(slot, SlotField::kObject);
    }
    return found;
  }

 private:
  std::vector<std::string_view> objects_;
};

/// For each object of `ours` that `theirs` has too, its place there.
std::map<int64_t, int64_t> pair_objects(const ObjectGraph& ours, const ObjectGraph& theirs) {
  std::map<int64_t, int64_t> counterparts{{0, 0}};
  // Each counterpart is looked into once, which keeps the work linear whatever the two graphs are.
  std::set<int64_t> visited{0};
  std::vector<int64_t> reached{0};
  for (size_t i = 0; i < reached.size(); ++i) {
    const auto their_children = theirs.children(counterparts[reached[i]]);
    for (const auto& [name, child] : ours.children(reached[i])) {
      const auto counterpart = their_children.find(name);
      if (counterpart != their_children.end() &&
          counterparts.emplace(child, counterpart->second).second &&
          visited.insert(counterpart->second).second) {
        reached.push_back(child);
      }
    }
  }
  for (const int64_t optimizer : reached) {
    const auto their_slots = theirs.slots(counterparts[optimizer]);
    for (const auto& [slot, variable] : ours.slots(optimizer)) {
      if (!counterparts.contains(slot.first)) continue;
      const auto counterpart = their_slots.find({counterparts[slot.first], slot.second});
      if (counterpart != their_slots.end()) counterparts.emplace(variable, counterpart->second);
    }
  }
  return counterparts;
}

std::string_view callee_of(const NodeDef& node) {
  const AttrValue* callee = node.find("f");
  return callee == nullptr || callee->strings.empty() ? std::string_view() : callee->strings[0];
}

}  // namespace

SavedResource parse_variable(std::string_view message) {
  const std::string_view handle = bytes_of(message, VariableField::kTensor);
  const std::string_view part = bytes_of(message, VariableField::kPartition);
  if (part.empty()) return {std::string(handle), std::string(node_of(handle))};
  const std::vector<int64_t> starts = repeated_integers(part, PartitionField::kStart);
  const std::vector<int64_t> sizes = repeated_integers(part, PartitionField::kShape);
  if (starts.size() != sizes.size()) damaged("the partition '{}' has two ranks", handle);
  std::vector<std::string> ranges;
  for (size_t i = 0; i < starts.size(); ++i) {
    ranges.push_back(fmt::format("{},{}", starts[i], sizes[i]));
  }
  const auto decimal = [](int64_t size) { return std::to_string(size); };
  return {std::string(handle), std::string(bytes_of(part, PartitionField::kKey)),
          join_shown(repeated_integers(part, PartitionField::kWholeShape), decimal, " ") + " " +
              join(ranges, ":")};
}

std::vector<SavedResource> captured_resources(const Model& model) {
  std::map<std::string_view, std::string_view> functions;
  for (const auto entry : all_of(model.object_graph.view(), ObjectGraphField::kFunction)) {
    const auto [name, function] = parse_map_entry(entry);
    functions[name] = function;
  }
  std::set<std::string_view> handles;
  for (const NodeDef& node : model.graph.nodes) {
    const bool is_table = node.op.starts_with("Mutable") && node.op.ends_with("V2");
    if (node.op == "VarHandleOp" || is_table) handles.insert(node.name);
  }
  std::vector<SavedResource> resources;
  for (const NodeDef& node : model.graph.nodes) {
    const auto function = functions.find(callee_of(node));
    if (function == functions.end()) continue;
    const auto captures = repeated_integers(function->second, TracedFunctionField::kCapture);
    // They are the call's last operands.
    const int64_t end = std::ranges::count_if(
        node.inputs, [](const std::string& input) { return !input.starts_with('^'); });
    const int64_t first = end - std::ssize(captures);
    for (int64_t i = first; 0 <= i && i < end; ++i) {
      if (handles.erase(node.inputs[i]) == 0) continue;
      resources.push_back({.handle = node.inputs[i], .object = captures[i - first]});
    }
  }
  return resources;
}

std::vector<std::string> calls_of_signature(const Model& model, std::string_view key) {
  const ObjectGraph objects(model.object_graph.view());
  if (objects.empty()) return {};
  int64_t object = 0;
  for (const std::string_view name : {std::string_view("signatures"), key}) {
    const auto children = objects.children(object);
    if (!children.contains(name)) return {};
    object = children.at(name);
  }
  const std::string_view function =
      bytes_of(bytes_of(objects.at(object), ObjectField::kConcreteFunction), NamedField::kName);
  const auto call = std::ranges::find(model.graph.nodes, function, callee_of);
  if (function.empty() || call == model.graph.nodes.end()) return {};
  return {call->name};
}

CheckpointKeys::CheckpointKeys(const Model& model) {
  const auto saved =
      model.checkpoint ? model.checkpoint->find("_CHECKPOINTABLE_OBJECT_GRAPH") : std::nullopt;
  const std::vector<std::string> messages =
      saved ? saved->load().strings : std::vector<std::string>();
  if (messages.size() != 1) return;
  reading_file(model.files.front(), model.object_graph.view(), [&] {
    const ObjectGraph theirs(messages.front());
    for (const auto& [object, counterpart] :
         pair_objects(ObjectGraph(model.object_graph.view()), theirs)) {
      const auto tensors = all_of(theirs.at(counterpart), ObjectField::kSavedTensor);
      if (!tensors.empty()) keys_[object] = bytes_of(tensors.front(), SavedTensorField::kKey);
    }
  });
}

std::string CheckpointKeys::of(int64_t object) const {
  const auto found = keys_.find(object);
  return found == keys_.end() ? "" : found->second;
}

}  // namespace tensorferry::tf

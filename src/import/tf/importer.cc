#include "import/tf/importer.h"

#include <algorithm>
#include <unordered_map>

#include "import/tf/edge.h"
#include "import/tf/registry.h"

namespace tensorferry::tf {
namespace {

using Kind = Operand::Kind;

constexpr int kDeepestCall = 100;

Operand failed_operand(const Failure& failure) {
  Operand operand;
  operand.failure = &failure;
  return operand;
}

bool is_handle(const Operand& operand) {
  return operand.kind == Kind::kResource || operand.kind == Kind::kReference;
}

/// The position of a result that a function names, such as the "indices" of "top_k:indices:0".
int64_t result_position(const Edge& edge, std::string_view outputs, int64_t count) {
  if (edge.output.empty() || outputs.empty()) return edge.index;
  const std::vector<std::string_view> names = split(outputs, ' ');
  int64_t first = 0;
  for (std::string_view name : names) {
    const bool is_list = name.ends_with('*');
    if (is_list) name.remove_suffix(1);
    if (name == edge.output) return first + edge.index;
    first += is_list ? count - std::ssize(names) + 1 : 1;
  }
  return -1;
}

Operands translate_partwise(Builder& b, const OpEntry& entry, const SourceNode& node) {
  const auto translate_part = [&](size_t part) {
    Operands operands = node.operands();
    for (Operand& operand : operands) {
      if (operand.kind == Kind::kComplex) operand = operand.parts[part];
    }
    return entry.translate(b, {node.importer(), node.def(), node.path(), operands});
  };
  Operands results = translate_part(0);
  const Operands imaginary = translate_part(1);
  for (size_t i = 0; i < results.size(); ++i) {
    results[i] = Operand::complex(results[i].tensor(), imaginary[i].tensor());
  }
  return results;
}

Operands apply_entry(Builder& b, const OpEntry& entry, const SourceNode& node) {
  if (!entry.traits.forwards_failures && std::ranges::any_of(node.operands(), &Operand::failed)) {
    throw InheritedFailure();
  }
  if (std::ranges::count(node.operands(), Kind::kComplex, &Operand::kind) > 0) {
    if (entry.translate_complex) return entry.translate_complex(b, node);
    if (entry.traits.partwise) return translate_partwise(b, entry, node);
  }
  return entry.translate(b, node);
}

}  // namespace

/// One run of the main graph, or one call of a function.
class Importer::Frame {
 public:
  Frame(Importer& importer, const std::vector<NodeDef>& nodes, std::string prefix)
      : importer_(importer), prefix_(std::move(prefix)) {
    for (const NodeDef& def : nodes) slots_[def.name].def = &def;
  }

  void bind_argument(const std::string& name, const Operand& operand) {
    arguments_.emplace(name, operand);
  }

  Operands fetch(const std::vector<std::string>& edges) {
    for (const std::string& edge : edges) run_up_to(edge);
    return operands_of(edges).first;
  }

 private:
  struct Slot {
    const NodeDef* def = nullptr;
    bool started = false;
    bool done = false;
    Operands results;
  };

  [[nodiscard]] const Operand* argument(std::string_view text) const {
    const auto found = arguments_.find(text);
    return found == arguments_.end() ? nullptr : &found->second;
  }

  /// The node that must run before this edge can be read, or null.
  Slot* producer(std::string_view text) {
    const Edge edge(text);
    if (argument(text) != nullptr) return nullptr;
    if (!edge.is_control && importer_.feeds_.contains(prefix_ + edge.tensor())) return nullptr;
    const auto found = slots_.find(edge.node);
    return found == slots_.end() ? nullptr : &found->second;
  }

  void run_up_to(std::string_view text) {
    std::vector<std::pair<Slot*, size_t>> stack;
    const auto start = [&](Slot* slot) {
      if (slot != nullptr && !std::exchange(slot->started, true)) stack.emplace_back(slot, 0);
    };
    start(producer(text));
    while (!stack.empty()) {
      auto& [slot, next_input] = stack.back();
      if (next_input < slot->def->inputs.size()) {
        start(producer(slot->def->inputs[next_input++]));
        continue;
      }
      auto [operands, names] = operands_of(slot->def->inputs);
      const std::string path = prefix_ + slot->def->name;
      slot->results = importer_.translate(*slot->def, path, std::move(operands), names);
      slot->done = true;
      for (size_t i = 0; i < slot->results.size(); ++i) {
        if (!slot->results[i].failed()) record(fmt::format("{}:{}", path, i), slot->results[i]);
      }
      stack.pop_back();
    }
  }

  void record(const std::string& name, const Operand& operand) {
    if (importer_.builder_.depth() == 0) importer_.tensors_.insert_or_assign(name, operand);
  }

  std::pair<Operands, std::vector<std::string>> operands_of(const std::vector<std::string>& edges) {
    std::pair<Operands, std::vector<std::string>> found;
    for (const std::string& text : edges) {
      if (text.starts_with('^')) continue;
      auto [operand, name] = resolve(text);
      if (const auto fed = importer_.feeds_.find(name); fed != importer_.feeds_.end()) {
        operand = fed->second;
      }
      if (operand.failed() && operand.name.empty()) operand.name = name;
      record(name, operand);
      found.first.push_back(std::move(operand));
      found.second.push_back(std::move(name));
    }
    return found;
  }

  /// The operand on an edge, and its name.
  std::pair<Operand, std::string> resolve(std::string_view text) {
    Edge edge(text);
    const std::string name = prefix_ + edge.tensor();
    if (const Operand* given = argument(text)) return {*given, name};
    if (const auto fed = importer_.feeds_.find(name); fed != importer_.feeds_.end()) {
      return {fed->second, name};
    }
    const auto broken = [&](const std::string& op, const std::string& reason) {
      return std::pair(importer_.fail({op, std::string(edge.node)}, Refusal(reason)), name);
    };
    const auto found = slots_.find(edge.node);
    if (found == slots_.end()) return broken("(missing)", "the graph uses a node that it lacks");
    const Slot& slot = found->second;
    if (!slot.done) return broken(slot.def->op, "the graph has a cycle");
    const Operands& results = slot.results;
    if (results.size() == 1 && results.front().failed() && results.front().name.empty()) {
      return {results.front(), name};
    }
    const OpEntry* entry = registry().find(slot.def->op);
    const FunctionDef* function = importer_.model_.graph.library.find(slot.def->op);
    require(entry != nullptr || edge.output.empty() || function->results.size() == 1,
            "a function with several results is used as an op inside another function");
    edge.index = result_position(edge, entry ? entry->traits.outputs : "", std::ssize(results));
    if (edge.index < 0 || edge.index >= std::ssize(results)) {
      return broken(slot.def->op, fmt::format("its result '{}' is not available", text));
    }
    edge.output = {};
    return {results[edge.index], prefix_ + edge.tensor()};
  }

  Importer& importer_;
  std::string prefix_;
  std::unordered_map<std::string_view, Slot> slots_;
  std::map<std::string, Operand, std::less<>> arguments_;
};

Importer::Importer(const Model& model, const Options& options, Builder& builder)
    : model_(model), options_(options), builder_(builder) {}

void Importer::initialize() {
  for (const Asset& asset : model_.assets) {
    feed(Edge(asset.tensor).tensor(), builder_.constant(Tensor::of_strings({}, {asset.path})));
  }
  if (!model_.restore_node.empty()) run({"^" + model_.restore_node});
  notes_.clear();
  for (const std::string& node : model_.init_nodes) run({"^" + node});
  counted_.clear();
  op_counts_.clear();
}

void Importer::feed(const std::string& tensor, Operand operand) {
  feeds_.insert_or_assign(tensor, std::move(operand));
}

Operands Importer::run(const std::vector<std::string>& fetches) {
  tensors_.clear();
  return Frame(*this, model_.graph.nodes, "").fetch(fetches);
}

Operands Importer::call(std::string_view function, const Operands& arguments,
                        const std::string& caller_path) {
  const FunctionDef* def = model_.graph.library.find(function);
  require(def != nullptr, "it calls '{}', a function that the model lacks", function);
  require(def->arguments.size() == arguments.size(), "'{}' takes {} arguments, not {}", function,
          def->arguments.size(), arguments.size());
  require(call_depth_ < kDeepestCall, "functions call each other more than {} deep", kDeepestCall);
  Frame frame(*this, def->nodes, caller_path + "/");
  for (size_t i = 0; i < arguments.size(); ++i)
    frame.bind_argument(def->arguments[i], arguments[i]);
  std::vector<std::string> fetches = def->results;
  for (const std::string& node : def->control_results) fetches.push_back("^" + node);

  struct Nesting {
    int& depth;
    ~Nesting() { --depth; }
  } const nesting{++call_depth_};
  const auto origin = builder_.origin();
  Operands results = frame.fetch(fetches);
  builder_.set_origin(origin);
  return results;
}

Operands Importer::translate(const NodeDef& def, const std::string& path, Operands operands,
                             const std::vector<std::string>& operand_names) {
  const OpEntry* entry = registry().find(def.op);
  const bool may_write = entry == nullptr || entry->traits.writes;
  Failure failure{.origin = {def.op, def.name}};
  builder_.set_origin(std::make_shared<Origin>(failure.origin));
  if (counted_.insert(&def).second) ++op_counts_[def.op];
  try {
    for (size_t i = may_write ? 1 : 0; i < operands.size(); ++i) {
      if (operands[i].kind == Kind::kReference) operands[i] = read(operands[i]);
    }
    if (entry != nullptr) return apply_entry(builder_, *entry, {*this, def, path, operands});
    require(model_.graph.library.find(def.op) != nullptr, "this op is not supported");
    return call(def.op, operands, path);
  } catch (const Refusal& refusal) {
    failure.refusal = refusal;
  } catch (const InheritedFailure& inherited) {
    failure.causes = inherited.causes;
  }
  for (size_t i = 0; i < operands.size(); ++i) {
    if (operands[i].failed()) failure.causes.push_back(operands[i]);
    if (operands[i].kind == Kind::kTensor && !operands[i].tensor().constant()) {
      failure.sound_inputs.push_back(operand_names[i]);
    }
  }
  const Operand failed = failed_operand(failures_.emplace_back(std::move(failure)));
  for (const Operand& operand : operands) {
    if (may_write && is_handle(operand)) write(operand, failed);
  }
  return {failed};
}

Operand Importer::read(const Operand& handle) const {
  if (handle.failed()) throw InheritedFailure{{handle}};
  require(is_handle(handle), "an operand is not a variable or a table");
  const auto found = state_.find(handle.name);
  if (found == state_.end()) {
    throw Refusal(
        fmt::format("'{}' has no saved value", handle.name),
        "give the SavedModel with its variables folder, the checkpoint, or a frozen graph");
  }
  return found->second;
}

void Importer::write(const Operand& handle, Operand content) {
  if (handle.failed()) throw InheritedFailure{{handle}};
  require(is_handle(handle), "an operand is not a variable or a table");
  state_.insert_or_assign(handle.name, std::move(content));
}

Operand Importer::fail(const Origin& origin, const Refusal& refusal) {
  return failed_operand(failures_.emplace_back(Failure{origin, refusal}));
}

void Importer::note(const std::string& text) {
  if (std::ranges::find(notes_, text) == notes_.end()) notes_.push_back(text);
}

}  // namespace tensorferry::tf

#include "export/onnx/emitter.h"

#include <algorithm>
#include <unordered_set>

#include "export/onnx/integer_kernels.h"
#include "export/onnx/kernel_check.h"
#include "export/onnx/onnx.h"
#include "export/onnx/rules.h"
#include "export/onnx/text.h"
#include "support/errors.h"
#include "tensorferry/tensorferry.h"

namespace tensorferry::onnx {
namespace {

/// Inside a loop a name would stand for a different size on each turn, so only endpoints get names.
std::string no_name(Dim /*size*/) { return ""; }

ValueInfo describe(const Name& name, const Type& type,
                   const std::function<std::string(Dim)>& name_size) {
  ValueInfo info{name, type.dtype};
  for (const Dim size : type.shape) {
    if (size.is_constant()) {
      info.shape.emplace_back(size.value());
    } else {
      info.shape.emplace_back(name_size(size));
    }
  }
  return info;
}

int64_t oldest_ir_version(int opset) {
  constexpr int64_t kFirstVersion = 7;
  // The last opset of that version, and of each after it.
  constexpr std::array kLastOpsets{14, 18, 20, 22, 23, 24, 27};
  return kFirstVersion + (std::ranges::lower_bound(kLastOpsets, opset) - kLastOpsets.begin());
}

void rename_values(GraphProto& graph, const std::unordered_map<Name, Name>& new_names) {
  for (NodeProto& node : graph.nodes) {
    for (Names* names : {&node.inputs, &node.outputs}) {
      for (Name& name : *names) {
        if (const auto found = new_names.find(name); found != new_names.end()) name = found->second;
      }
    }
    for (const Attribute& attribute : node.attributes) {
      if (const auto* inner = std::get_if<std::shared_ptr<GraphProto>>(&attribute.value)) {
        rename_values(**inner, new_names);
      }
    }
  }
}

/// Those of the `names` that a node of the graph gives. Each can be one output as it is.
std::unordered_set<Name> produced_among(const Names& names, const GraphProto& graph) {
  std::unordered_set<Name> wanted(names.begin(), names.end());
  std::unordered_set<Name> produced;
  for (const NodeProto& node : graph.nodes) {
    for (const Name& output : node.outputs) produced.insert(wanted.extract(output));
  }
  return produced;
}

Value fusable_operand(const Node& node, const Rules& rules) {
  const Rule* rule = rules.find(node.op);
  return rule != nullptr && rule->fusion.operand != nullptr ? rule->fusion.operand(node) : Value();
}

/// The nodes that are written as part of their one consumer.
std::unordered_set<const Node*> find_fused(const Region& region, const UseCounts& uses,
                                           const Rules& rules) {
  std::unordered_set<const Node*> wanted;
  for (const Node* node : region.nodes) {
    const Value operand = fusable_operand(*node, rules);
    if (operand && uses.at(operand) == 1) wanted.insert(operand.node);
  }
  // One from outside a loop stays outside.
  std::unordered_set<const Node*> fused;
  for (const Node* node : region.nodes) {
    if (wanted.contains(node)) fused.insert(node);
  }
  return fused;
}

}  // namespace

Model Emitter::run(std::vector<std::string>& notes) {
  for (const auto* ports : {&graph_.inputs, &graph_.outputs}) {
    for (const Port& port : *ports) name_uses_.try_emplace(port.name, 0);
  }
  for (size_t i = 0; i < graph_.inputs.size(); ++i) {
    const Port& port = graph_.inputs[i];
    GraphProto& main = scopes_.front().graph;
    define(graph_.main.params[i], port.name);
    const auto name_size = [&](Dim size) { return input_size_name(size); };
    main.inputs.push_back(describe(port.name, graph_.main.params[i].type(), name_size));
    if (port.default_value && profile_.common.has_defaults) {
      main.initializers.emplace_back(port.name, *port.default_value);
    }
  }
  check_promises();
  emit_nodes(graph_.main);
  emit_outputs(notes);
  Model model{oldest_ir_version(opset_),
              std::string(version()),
              {{"", opset_}},
              std::move(scopes_.front().graph)};
  model.graph.name = "main";
  if (domains_.contains("ai.onnx.ml")) model.opsets.emplace_back("ai.onnx.ml", 2);
  if (domains_.contains(kExtensionsDomain)) {
    model.opsets.emplace_back(kExtensionsDomain, 1);
    notes.emplace_back(kExtensionsNote);
  }
  return model;
}

void Emitter::emit_outputs(std::vector<std::string>& notes) {
  Names results;
  for (size_t i = 0; i < graph_.outputs.size(); ++i) {
    stem_ = graph_.outputs[i].name;
    results.push_back(output_name(graph_.main.results[i]));
  }
  auto unclaimed = produced_among(results, scopes_.front().graph);
  std::unordered_set<Name> inputs;
  for (const Port& input : graph_.inputs) inputs.insert(input.name);
  std::unordered_map<Name, Name> new_names;
  for (size_t i = 0; i < graph_.outputs.size(); ++i) {
    const Value result = graph_.main.results[i];
    Name wanted = stem_ = graph_.outputs[i].name;
    Name actual = results[i];
    if (actual != wanted && inputs.contains(wanted)) {
      wanted = unique(stem_ + "_output");
      notes.push_back(fmt::format(
          "ONNX does not let an input and an output share a name, so output '{}' is '{}'", stem_,
          wanted));
    }
    if (actual != wanted) {
      if (unclaimed.erase(actual) == 0) actual = node("Identity", {actual});
      new_names[actual] = wanted;
    }
    scopes_.front().graph.outputs.push_back(describe(wanted, result.type(), &Dim::str));
  }
  rename_values(scopes_.front().graph, new_names);
}

void Emitter::emit_nodes(const Region& region) {
  const auto fused = find_fused(region, uses_, rules_);
  for (const Node* op : region.nodes) {
    if (op->is(Trait::kLiteral) || fused.contains(op)) continue;
    const Rule& rule = *rules_.find(op->op);
    const Node* operand = fusable_operand(*op, rules_).node;
    const bool fuses = fused.contains(operand);
    stem_ = (fuses ? operand : op)->origin->name;
    emit_node(*op, fuses ? rule.fusion.emit : rule.emit);
  }
}

void Emitter::emit_node(const Node& op, Emit emit) {
  const Names results =
      emit != nullptr ? emit(*this, op) : Names{node(rules_.find(op.op)->kernel, names(op.inputs))};
  for (const Value result : op.results()) define(result, results.at(result.index));
}

std::shared_ptr<GraphProto> Emitter::subgraph(const Region& region,
                                              const std::vector<DType>& leading) {
  Types types;
  for (const Value result : region.results) types.push_back(result.type());
  return branch(types, [&] {
    const std::string stem = stem_;
    std::vector<ValueInfo>& inputs = scopes_.back().graph.inputs;
    for (const DType dtype : leading) inputs.push_back({unique(stem + "/unused"), dtype});
    for (const Value param : region.params) {
      inputs.push_back(describe(unique(stem + "/state"), param.type(), no_name));
      define(param, inputs.back().name);
    }
    emit_nodes(region);
    stem_ = stem;
    return names(region.results);
  });
}

std::shared_ptr<GraphProto> Emitter::branch(const Types& types,
                                            const std::function<Names()>& write) {
  enter_region();
  scopes_.emplace_back().graph.name = unique(stem_ + "/graph");
  const Names results = write();
  auto unclaimed = produced_among(results, scopes_.back().graph);
  for (size_t i = 0; i < results.size(); ++i) {
    const Name output =
        unclaimed.erase(results[i]) > 0 ? results[i] : node("Identity", {results[i]});
    scopes_.back().graph.outputs.push_back(describe(output, types[i], no_name));
  }
  auto graph = std::make_shared<GraphProto>(std::move(scopes_.back().graph));
  scopes_.pop_back();
  leave_region();
  return graph;
}

Name Emitter::unique(const std::string& stem) {
  Name name = stem;
  while (name.empty() || !name_uses_.try_emplace(name, 0).second) {
    name = fmt::format("{}__{}", stem, ++name_uses_[stem]);
  }
  return name;
}

void Emitter::define(Value value, const Name& name) {
  names_[value] = name;
  learn_shape(value.shape(), name);
}

Name Emitter::name(Value value) {
  if (value.is(Op::kDims)) return dims_tensor(value);
  if (const Tensor* tensor = value.constant()) return constant(*tensor);
  return names_.at(value);
}

Names Emitter::names(const Values& values) {
  Names found;
  for (const Value value : values) found.push_back(name(value));
  return found;
}

Name Emitter::node(std::string_view op_type, Names inputs, Attributes attributes) {
  return node_with_outputs(1, op_type, std::move(inputs), std::move(attributes)).front();
}

Name Emitter::named_node(const std::string& stem, std::string_view op_type, Names inputs,
                         Attributes attributes) {
  const std::string usual = std::exchange(stem_, stem);
  Name result = node(op_type, std::move(inputs), std::move(attributes));
  stem_ = usual;
  return result;
}

Names Emitter::node_with_outputs(size_t count, std::string_view op_type, Names inputs,
                                 Attributes attributes, std::string_view domain) {
  NodeProto added{std::string(op_type), std::string(domain), unique(stem_), std::move(inputs), {},
                  std::move(attributes)};
  for (size_t i = 0; i < count; ++i)
    added.outputs.push_back(unique(fmt::format("{}:{}", added.name, i)));
  if (!domain.empty()) domains_.emplace(domain);
  return scopes_.back().graph.nodes.emplace_back(std::move(added)).outputs;
}

Name Emitter::constant(const Tensor& tensor) {
  const auto [entry, is_new] = constants_.try_emplace(tensor);
  if (is_new) entry->second = own_constant(tensor);
  return entry->second;
}

Name Emitter::own_constant(const Tensor& tensor) {
  return scopes_.front().graph.initializers.emplace_back(unique(stem_ + "/constant"), tensor).first;
}

Name Emitter::cast(const Name& x, DType dtype) {
  return node("Cast", {x}, {{"to", code_of(dtype)}});
}

Model export_graph(const Graph& graph, const Options& options, std::vector<std::string>& notes) {
  std::optional<Graph> shaped = shape_for_integer_kernels(graph, options.fast_int8, notes);
  const Profile& profile = profile_named(options.runtime);
  if (profile.mend != nullptr) shaped = profile.mend(shaped ? *shaped : graph);
  const Rules rules = rules_for(profile);
  const Graph& written = shaped ? *shaped : graph;
  Model model = profile.make_emitter != nullptr
                    ? profile.make_emitter(written, options.opset, rules)->run(notes)
                    : Emitter(written, options.opset, profile, rules).run(notes);
  check_kernels(model, graph, profile);
  return model;
}

}  // namespace tensorferry::onnx

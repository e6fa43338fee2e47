#include "import/onnx/importer.h"

#include <algorithm>

#include "import/common/traced_node.h"
#include "import/onnx/operands.h"
#include "import/onnx/registry.h"
#include "ir/short_sizes.h"

namespace tensorferry::onnx {
namespace {

/// What the nodes of the main graph or of one function, and of their subgraphs, have in common.
struct Context {
  const StoredModel& model;
  GraphIndexes& indexes;
  Import& import;
  const Opsets& opsets;
  /// What references to the caller's attributes stand for.
  NodeAttributes attributes;
};

/// One without a name of its own is known by its first result.
std::string_view name_of_node(const StoredNode& node) {
  if (!node.name.empty()) return node.name;
  return *std::ranges::find_if_not(node.outputs, &std::string_view::empty);
}

/// One run of a graph. A node runs when it is first needed.
class GraphRun {
 public:
  GraphRun(const Context& context, const StoredGraph& graph, std::string prefix,
           GraphRun* outer = nullptr)
      : context_(context),
        import_(context.import),
        graph_(graph),
        index_(context.indexes.of(graph)),
        prefix_(std::move(prefix)),
        outer_(outer) {}

  /// The outputs for these inputs.
  Operands call(const Operands& arguments) {
    const Nesting nesting = import_.enter_call();
    const auto origin = import_.builder().origin();
    for (size_t i = 0; i < arguments.size(); ++i) values_[graph_.inputs[i].name] = arguments[i];
    Operands results;
    for (const StoredValue& output : graph_.outputs) results.push_back(compute(output.name));
    import_.builder().set_origin(origin);
    return results;
  }

  Operand compute(std::string_view wanted) {
    std::vector<std::pair<const StoredNode*, size_t>> stack;
    const auto start = [&](std::string_view name) {
      const StoredNode* node = index_.producer(name);
      if (node != nullptr && !import_.fed(path_of(name)) && started_.insert(node).second) {
        stack.emplace_back(node, 0);
      }
    };
    for (start(wanted); !stack.empty();) {
      auto& [node, next] = stack.back();
      if (const GraphIndex::Names& needs = index_.needs(*node); next < needs.size()) {
        start(needs[next++]);
        continue;
      }
      run(*node);
      stack.pop_back();
    }
    return operand(wanted);
  }

 private:
  [[nodiscard]] std::string path_of(std::string_view name) const {
    if (outer_ != nullptr && !index_.defines(name)) return outer_->path_of(name);
    return prefix_ + std::string(name);
  }

  /// Whatever node makes it has run.
  Operand operand(std::string_view name) {
    if (outer_ != nullptr && !index_.defines(name)) return outer_->operand(name);
    const std::string path = path_of(name);
    const auto found = values_.find(name);
    const Operand own = found != values_.end() ? found->second
                        : import_.fed(path)    ? Operand()
                                               : stored(name);
    return import_.use(path, own, [&] {
      const StoredValue* declared = index_.declaration(name);
      return declared == nullptr ? ElementType() : declared->type;
    });
  }

  /// It is made anew for each use, as the first may lie inside a branch.
  Operand stored(std::string_view name) {
    const auto origin = import_.builder().origin();
    const auto constant = [&](const Operands& /*none*/) {
      require(index_.producer(name) == nullptr, "this value depends on itself");
      const StoredTensor* tensor = index_.initializer(name);
      require(tensor != nullptr, "nothing in the model gives this value");
      return as_operands(constant_operand(import_.builder(), *tensor));
    };
    Operands results = import_.run_node({{"(initializer)", std::string(name)}}, {}, {}, constant);
    import_.builder().set_origin(origin);
    return std::move(results.front());
  }

  void run(const StoredNode& node) {
    const std::string name(name_of_node(node));
    const std::string path = prefix_ + name;
    const auto function = context_.model.functions.find({node.domain, node.op_type, node.overload});
    const std::string op = qualified_name(node);
    const bool is_call = function != context_.model.functions.end();
    const OpEntry* entry = is_call ? nullptr : registry().find(op);
    Operands operands;
    std::vector<std::string> names;
    for (const std::string_view input : node.inputs) {
      operands.push_back(input.empty() ? no_value() : operand(input));
      names.push_back(path_of(input));
    }
    const NodeRun run{{op, name}, /*forwards_failures=*/entry == nullptr};
    import_.count(&node, run.origin, path,
                  operands.size() + node.outputs.size() + node.attributes.size());
    TracedNode traced(import_, &node, run.origin, path, operands, names);
    const Operands results = import_.run_node(run, operands, names, [&](const Operands& ready) {
      if (!is_call && entry == nullptr) throw refusal_of_unknown(node);
      Operands made = is_call ? call_function(node, function->second, path, ready)
                              : translate(node, *entry, path, ready);
      made.resize(std::max(made.size(), node.outputs.size()), no_value());
      return made;
    });
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      // One failure stands for all of a node's results.
      Operand result = results[results.size() == 1 ? 0 : i];
      for (Value& part : result.parts) part = with_short_sizes(import_.builder(), part);
      if (!node.outputs[i].empty()) values_[node.outputs[i]] = std::move(result);
    }
    if (traced) trace_results(node, traced);
  }

  void trace_results(const StoredNode& node, TracedNode& traced) const {
    Operands results;
    std::vector<std::string> paths;
    for (const std::string_view output : node.outputs) {
      if (output.empty()) continue;
      results.push_back(values_.at(output));
      paths.push_back(path_of(output));
    }
    traced.finish(results, paths);
  }

  /// An attribute that refers to one that the caller left out is left out too.
  [[nodiscard]] NodeAttributes attributes_of(const StoredNode& node) const {
    NodeAttributes attributes;
    for (const StoredAttribute& attribute : node.attributes) {
      const auto* reference = std::get_if<AttributeReference>(&attribute.value);
      if (reference == nullptr) {
        attributes[attribute.name] = &attribute;
      } else if (context_.attributes.contains(reference->name)) {
        const StoredAttribute* passed = context_.attributes.at(reference->name);
        require(!std::holds_alternative<std::shared_ptr<const StoredGraph>>(passed->value),
                "its subgraph is passed in by the caller of a function");
        attributes[attribute.name] = passed;
      }
    }
    return attributes;
  }

  Operands call_function(const StoredNode& node, const StoredFunction& function,
                         const std::string& path, Operands arguments) {
    require(arguments.size() <= function.body.inputs.size(),
            "the function takes {} operands, not {}", function.body.inputs.size(),
            arguments.size());
    arguments.resize(function.body.inputs.size(), no_value());
    Context inner{context_.model, context_.indexes, import_, function.opsets, attributes_of(node)};
    for (const StoredAttribute& usual : function.defaults) {
      inner.attributes.emplace(usual.name, &usual);
    }
    import_.count(&node, *import_.builder().origin(), path,
                  arguments.size() + function.body.outputs.size() + function.defaults.size());
    return GraphRun(inner, function.body, path + "/").call(arguments);
  }

  [[nodiscard]] int64_t opset_of(std::string_view domain) const {
    for (const Opsets* opsets : {&context_.opsets, &context_.model.opsets}) {
      if (opsets->contains(domain)) return opsets->at(domain);
    }
    require(!domain.empty(), "the model names no opset for the default domain");
    return 1;
  }

  Operands translate(const StoredNode& node, const OpEntry& entry, const std::string& path,
                     const Operands& operands) {
    NodeSetting setting{.opset = opset_of(node.domain), .attributes = attributes_of(node)};
    for (const std::string_view output : node.outputs) {
      setting.is_wanted.push_back(!output.empty());
    }
    setting.call = [&](const StoredGraph& graph, const Operands& arguments) {
      require(arguments.size() == graph.inputs.size(), "its subgraph takes {} operands, not {}",
              graph.inputs.size(), arguments.size());
      // Even a subgraph without nodes counts, as loops are tried several times at each level.
      import_.count(&node, *import_.builder().origin(), path,
                    arguments.size() + graph.outputs.size());
      return GraphRun(context_, graph, path + "/", this).call(arguments);
    };
    return entry.apply(SourceNode(import_, path, operands, std::move(setting)), node.domain);
  }

  const Context& context_;
  Import& import_;
  const StoredGraph& graph_;
  const GraphIndex& index_;
  std::string prefix_;
  GraphRun* outer_;
  std::unordered_set<const StoredNode*> started_;
  std::unordered_map<std::string_view, Operand> values_;
};

}  // namespace

Operands run_model(const StoredModel& model, GraphIndexes& indexes, Import& import,
                   const Plan& plan) {
  const Context context{model, indexes, import, model.opsets};
  GraphRun main(context, model.graph, "");
  Operands results;
  for (const auto& [name, tensor] : plan.outputs) {
    const Operand result = main.compute(tensor);
    const auto refusal = refusal_of_output(result);
    results.push_back(refusal ? import.fail({"(output)", name}, *refusal) : result);
  }
  return results;
}

}  // namespace tensorferry::onnx

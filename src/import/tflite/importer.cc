#include "import/tflite/importer.h"

#include "formats/tflite/option_slots.h"
#include "import/common/traced_node.h"
#include "import/tflite/builtins.h"
#include "ir/axes.h"

namespace tensorferry::tflite {
namespace {

constexpr std::string_view kFlexPrefix = "Flex";

/// A Flex operator, or an op that the converter left in as a custom operator. No value for others.
std::optional<BuiltinEntry> tensorflow_entry(const EmbeddedOps& tensorflow, const Step& step) {
  const bool is_flex = step.op->name.starts_with(kFlexPrefix);
  const Origin node{step.op->name.substr(is_flex ? kFlexPrefix.size() : 0), step.name};
  if (!tensorflow.has(node.op)) return std::nullopt;
  const auto translate = [=, &tensorflow](Builder& /*b*/, const Operation& op) {
    return is_flex ? tensorflow.translate(node, op, flex_node(op.stored()))
                   : tensorflow.translate(node, op, custom_settings(op.stored()));
  };
  return BuiltinEntry{translate, {.writes = tensorflow.writes(node.op)}};
}

}  // namespace

/// One run of a subgraph. Steps run when they are first needed.
class Importer::Frame {
 public:
  Frame(Importer& importer, const Dataflow& flow, std::string prefix, const Operands& arguments)
      : importer_(importer),
        import_(importer.import_),
        flow_(flow),
        prefix_(std::move(prefix)),
        results_(flow.steps.size()) {
    for (size_t i = 0; i < arguments.size(); ++i) results_[i] = {arguments[i]};
  }

  void run(const Dataflow::Endpoint& output) {
    run(output.tensor);
    for (const Link link : output.after) run(link);
  }

  void run(Link wanted) {
    std::vector<std::pair<int64_t, size_t>> stack;
    const auto start = [&](Link link) {
      if (!results_[link.step] && (link.result == Link::kOrder || !import_.fed(path_of(link)))) {
        stack.emplace_back(link.step, 0);
      }
    };
    for (start(wanted); !stack.empty();) {
      auto& [index, next] = stack.back();
      const Step& step = flow_.steps[index];
      if (next < step.needs.size()) {
        start(step.needs[next++]);
        continue;
      }
      import_.finish_node(prefix_ + step.name, results_[index].emplace(translate(step)));
      stack.pop_back();
    }
  }

  /// Of a step that has run, or of a tensor that is fed.
  Operand operand(Link link) {
    const std::optional<Operands>& results = results_[link.step];
    // One failure stands for all of a step's results.
    const Operand own = results ? (*results)[results->size() == 1 ? 0 : link.result] : Operand();
    return import_.use(path_of(link), own, [&] { return flow_.tensor_of(link).type; });
  }

 private:
  [[nodiscard]] std::string path_of(Link link) const { return prefix_ + flow_.path_of(link); }

  Operands translate(const Step& step) {
    Operands operands;
    std::vector<std::string> names;
    for (const Link link : step.needs) {
      if (link.result == Link::kOrder) continue;
      operands.push_back(operand(link));
      names.push_back(path_of(link));
    }
    if (step.kind == Step::Kind::kOperator) {
      return importer_.run_operator(*flow_.subgraph, step, prefix_ + step.name, std::move(operands),
                                    names);
    }
    const StoredTensor& tensor = flow_.subgraph->tensors[step.results.front()];
    const bool is_stored = step.kind == Step::Kind::kStored;
    const auto value = [&](const Operands& given) {
      return as_operands(is_stored ? importer_.stored(tensor)
                                   : importer_.numbers().reals_to_held(given[0].tensor(), tensor));
    };
    const NodeRun run{{is_stored ? "(constant)" : "(limit)", step.name}};
    if (is_stored) return import_.run_node(run, operands, names, value);
    TracedNode traced(import_, &step, run.origin, prefix_ + step.name, operands, names);
    Operands results = import_.run_node(run, operands, names, value);
    traced.finish(results);
    return results;
  }

  Importer& importer_;
  Import& import_;
  const Dataflow& flow_;
  std::string prefix_;
  std::vector<std::optional<Operands>> results_;
};

void Importer::initialize() {
  for (const Step& step : main_.steps) {
    if (step.op == nullptr || step.op->name != "CALL_ONCE") continue;
    // If it is refused, its variables have no value, and whatever reads one says so.
    import_.run_node({{step.op->name, step.name}}, {}, {}, [&](const Operands& /*none*/) {
      return call(step.op->options.integer(CallOnceSlot::kSubgraph), {}, step.name);
    });
  }
  int count = 0;
  for (const StoredSubgraph& subgraph : flows_.model().subgraphs) {
    for (const StoredTensor& tensor : subgraph.tensors) {
      if (!tensor.is_variable) continue;
      // LiteRT fills it with zero bytes, or if it is int8 with its zero point.
      const auto zeros = [&](const Operands& /*none*/) {
        const bool is_shifted = is_quantized(tensor) && tensor.type == DType::kI8;
        const Value bytes =
            import_.builder().full(tensor.type.dtype(), to_dims(tensor.shape),
                                   is_shifted ? tensor.quantization.zero_points.front() : 0);
        return as_operands(numbers().stored_to_held(bytes, tensor));
      };
      const Origin origin{"(reset)", count == 0 ? "(reset)" : fmt::format("(reset)_{}", count)};
      import_.write(stored(tensor), import_.run_node({origin}, {}, {}, zeros).front());
      ++count;
    }
  }
}

Operands Importer::run(const Plan& plan) {
  Frame frame(*this, main_, "", {});
  std::unordered_map<std::string_view, const Dataflow::Endpoint*> declared;
  for (const Dataflow::Endpoint& output : main_.outputs) declared.emplace(output.name, &output);
  for (const auto& [name, tensor] : plan.outputs) {
    if (const auto link = main_.by_path.find(tensor); link != main_.by_path.end()) {
      frame.run(link->second);
    } else {
      // It lies inside a call.
      for (int64_t step = 0; step < std::ssize(main_.steps); ++step) {
        if (tensor.starts_with(main_.steps[step].name + "/")) frame.run(Link{step});
      }
    }
    if (declared.contains(name)) frame.run(*declared[name]);
  }
  if (!plan.effects.empty()) {
    for (const Link effect : main_.effects) frame.run(effect);
  }
  Operands results;
  for (const auto& [name, tensor] : plan.outputs) {
    const auto link = main_.by_path.find(tensor);
    results.push_back(link != main_.by_path.end() ? frame.operand(link->second)
                                                  : import_.computed(tensor));
  }
  return results;
}

Operands Importer::call(int64_t subgraph, const Operands& arguments,
                        const std::string& caller_path) {
  const std::vector<StoredSubgraph>& all = flows_.model().subgraphs;
  require(0 <= subgraph && subgraph < std::ssize(all),
          "it calls subgraph {}, which the model lacks", subgraph);
  require(&all[subgraph] != main_.subgraph, "it calls the signature's own subgraph");
  require(all[subgraph].inputs.size() == arguments.size(), "subgraph {} takes {} arguments, not {}",
          subgraph, all[subgraph].inputs.size(), arguments.size());
  const Nesting nesting = import_.enter_call();
  const auto origin = import_.builder().origin();
  const Dataflow& flow = flows_.of_called(subgraph);
  Frame frame(*this, flow, caller_path + "/", arguments);
  for (const Dataflow::Endpoint& output : flow.outputs) frame.run(output);
  for (const Link effect : flow.effects) frame.run(effect);
  Operands results;
  for (const Dataflow::Endpoint& output : flow.outputs) {
    const Operand result = frame.operand(output.tensor);
    results.push_back(result.kind == Operand::Kind::kReference ? import_.read(result) : result);
  }
  import_.builder().set_origin(origin);
  return results;
}

Operand Importer::stored(const StoredTensor& tensor) const {
  if (tensor.is_variable) return {Operand::Kind::kReference, {}, flows_.variable_of(tensor)};
  require_readable(tensor);
  require(tensor.data.has_value(), "this tensor has no value: no operator makes it before its use");
  Builder& b = import_.builder();
  const Value data = b.constant(*tensor.data);
  return tensor.type.is_complex() ? from_pairs(b, data) : numbers().stored_to_held(data, tensor);
}

Operands Importer::run_operator(const StoredSubgraph& subgraph, const Step& step,
                                const std::string& path, Operands operands,
                                const std::vector<std::string>& names) {
  const StoredOperator& op = *step.op;
  const BuiltinEntry* entry = builtins().find(op.name);
  const auto foreign = entry == nullptr ? tensorflow_entry(tensorflow_, step) : std::nullopt;
  if (foreign) entry = &*foreign;
  const NodeRun run{.origin = {op.name, step.name},
                    .forwards_failures = entry == nullptr || entry->traits.calls,
                    .writes = entry == nullptr || entry->traits.writes};
  import_.count(&op, run.origin, path, operands.size());
  TracedNode traced(import_, &op, run.origin, path, operands, names);
  Operands results = import_.run_node(run, std::move(operands), names, [&](const Operands& ready) {
    if (entry == nullptr) throw refusal_of_unknown(op.name);
    try {
      TrackedOptions options(op.options);
      const Operation operation(*this, subgraph, op, entry->traits, options, path, ready);
      return operation.finish(entry->apply(import_.builder(), operation));
    } catch (const Refusal& refusal) {
      // Such an operator could have changed any variable, though it was given none.
      if (entry->traits.calls || op.name == "VAR_HANDLE") {
        const Operand failed = import_.fail(run.origin, refusal);
        for (auto& [key, content] : import_.state()) content = failed;
      }
      throw;
    }
  });
  traced.finish(results);
  return results;
}

}  // namespace tensorferry::tflite

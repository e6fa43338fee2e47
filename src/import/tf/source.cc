#include "import/tf/source.h"

#include <algorithm>

#include "formats/tf/checkpoint/paths.h"
#include "import/common/attempt.h"
#include "import/tf/constants.h"
#include "import/tf/declared_types.h"
#include "import/tf/edge.h"
#include "import/tf/graph_endpoints.h"
#include "import/tf/importer.h"
#include "import/tf/resources.h"
#include "ir/axes.h"

namespace tensorferry::tf {
namespace {

std::string format_name(Format format) {
  if (format == Format::kSavedModel) return "saved_model";
  if (format == Format::kTfjs) return "tfjs";
  return format == Format::kGraphDef ? "graphdef" : "checkpoint";
}

/// Null if the main graph has none for this tensor.
const NodeDef* producer_in(const GraphDef& graph, const std::string& tensor) {
  const auto found = std::ranges::find(graph.nodes, Edge(tensor).node, &NodeDef::name);
  return found == graph.nodes.end() ? nullptr : &*found;
}

/// The plan's spare inputs are the graph's placeholders, which fill in what a signature leaves out.
void take_signature(const Signature& signature, const GraphDef& graph, Plan& plan) {
  plan.effects = signature.effects;
  std::map<std::string, PlannedInput> placeholders;
  for (const PlannedInput& spare : plan.spare_inputs) placeholders.emplace(spare.tensor, spare);
  for (const SignatureTensor& entry : signature.inputs) {
    PlannedInput input{entry.key, Edge(entry.tensor).tensor(), element_type(entry.dtype),
                       to_size_specs(entry.shape)};
    if (const auto found = signature.defaults.find(entry.key); found != signature.defaults.end()) {
      const TensorData& data = found->second;
      input.default_value = {element_type(data.dtype), data.shape,
                             [&data](Builder& b) { return import_constant(b, data); }};
    }
    if (const auto placeholder = placeholders.extract(input.tensor)) {
      if (!input.type.is_known()) input.type = placeholder.mapped().type;
      if (!input.sizes) {
        input.sizes = placeholder.mapped().sizes;
        input.may_be_scalar = placeholder.mapped().may_be_scalar;
      }
    }
    if (!input.type.is_known()) input.type = element_type(declared_type(graph, input.tensor));
    plan.inputs.push_back(std::move(input));
  }
  std::erase_if(plan.spare_inputs,
                [&](const PlannedInput& spare) { return !placeholders.contains(spare.tensor); });
  for (const SignatureTensor& entry : signature.outputs) {
    plan.outputs.push_back({entry.key, Edge(entry.tensor).tensor()});
  }
}

/// Null unless the node calls one.
const FunctionDef* callee_of(const GraphDef& graph, const NodeDef* node) {
  const AttrValue* name = node != nullptr ? node->find("f") : nullptr;
  return name != nullptr && name->strings.size() == 1 ? graph.library.find(name->strings.front())
                                                      : nullptr;
}

/// Its keys, and what computes its outputs. In TF2 that is the function inside the wrapper which
/// each signature has to itself.
std::vector<std::string> essence_of(const Signature& signature, const GraphDef& graph) {
  std::vector<std::string> essence;
  const std::vector<SignatureTensor> endpoints = chain(signature.inputs, signature.outputs);
  for (const SignatureTensor& each : endpoints) essence.push_back(each.key);
  const FunctionDef* wrapper =
      callee_of(graph, producer_in(graph, signature.outputs.front().tensor));
  if (wrapper == nullptr || wrapper->name.find("signature_wrapper") == std::string::npos) {
    for (const SignatureTensor& each : endpoints) essence.push_back(each.tensor);
    return essence;
  }
  for (const NodeDef& node : wrapper->nodes) {
    if (const FunctionDef* inner = callee_of(graph, &node)) essence.push_back(inner->name);
  }
  return essence;
}

}  // namespace

const EmbeddedProgram& ModelSource::program(const std::string& content) const {
  if (read_program_ == nullptr) {
    throw Refusal("its StableHLO module is read only from a SavedModel or a GraphDef",
                  "convert the SavedModel that this model was made from");
  }
  std::unique_ptr<EmbeddedProgram>& program = programs_[&content];
  if (program == nullptr) program = read_program_(Bytes(content));
  return *program;
}

Description ModelSource::describe() const {
  Description description{.format = format_name(model_.format),
                          .files = model_.files,
                          .notes = model_.notes,
                          .tags = model_.tags};
  for (const Signature& each : model_.signatures) description.signatures.push_back(each.key);
  // The graph's file and the assets are listed first.
  if (model_.checkpoint) description.checkpoint = prefix_of(model_.files[1 + model_.assets.size()]);
  return description;
}

Plan ModelSource::endpoints(const std::string& signature, const Options& options) const {
  Plan plan{.signature = signature, .spare_inputs = find_placeholders(model_.graph)};
  const auto chosen = std::ranges::find(model_.signatures, signature, &Signature::key);
  if (chosen != model_.signatures.end()) {
    take_signature(*chosen, model_.graph, plan);
    return plan;
  }
  if (!options.outputs.empty()) return plan;
  if (model_.format == Format::kSavedModel && model_.signatures.empty()) {
    throw UsageError(
        "the SavedModel has no signature; save it with signatures=..., or name its tensors with "
        "--inputs and --outputs");
  }
  plan.outputs = final_tensors(plan, options);
  if (options.inputs.empty() && model_.restore_node.empty()) {
    // Freezing a loop leaves these behind, and nothing reads them.
    const auto is_meant = [](const PlannedInput& input) {
      return !input.name.starts_with("unused_control_flow_input");
    };
    std::ranges::copy_if(plan.spare_inputs, std::back_inserter(plan.inputs), is_meant);
    std::erase_if(plan.spare_inputs, is_meant);
  }
  return plan;
}

std::vector<PlannedOutput> ModelSource::final_tensors(Plan plan, const Options& options) const {
  const std::vector<const NodeDef*> finals = find_final_nodes(model_.graph);
  if (finals.empty()) throw UsageError("the graph shows no outputs; name them with --outputs");
  for (const NodeDef* node : finals) plan.outputs.push_back({node->name + ":0", node->name + ":0"});
  const auto has_one_result = [&](const NodeDef* node) {
    const OpEntry* entry = ops_.find(node->op);
    return entry != nullptr && entry->traits.outputs.empty();
  };
  if (std::ranges::all_of(finals, has_one_result)) return plan.outputs;

  // Only an import tells how many results the others have.
  plan.inputs = std::exchange(plan.spare_inputs, {});
  const Options plain{.unroll = options.unroll};
  const Attempt probe(*this, plain, plan);
  std::vector<PlannedOutput> outputs;
  for (const NodeDef* node : finals) {
    for (int result = 0;; ++result) {
      const std::string tensor = fmt::format("{}:{}", node->name, result);
      if (!probe.tensors().contains(tensor)) break;
      outputs.push_back({tensor, tensor});
    }
  }
  return outputs;
}

/// Restores the variables and fills the tables, by running the model's own nodes for that.
void ModelSource::initialize(Import& import, const Plan& /*plan*/) const {
  for (const Asset& asset : model_.assets) {
    const Value path = import.builder().constant(Tensor::of_strings({}, {asset.path}));
    import.feed(Edge(asset.tensor).tensor(), path);
  }
  Importer importer(*this, import);
  if (!model_.restore_node.empty()) importer.run({"^" + model_.restore_node});
  restore_the_rest(importer);
  import.forget_notes();
  std::vector<std::string> init_edges;
  for (const std::string& node : model_.init_nodes) init_edges.push_back("^" + node);
  importer.run(init_edges);
}

Operands ModelSource::translate(Import& import, const Plan& plan) const {
  std::vector<std::string> fetches;
  for (const PlannedOutput& output : plan.outputs) fetches.push_back(output.tensor);
  for (const std::string& node : plan.effects) fetches.push_back("^" + node);
  return Importer(*this, import).run(fetches);
}

std::optional<PlannedOutput> ModelSource::find_tensor(const Plan& /*plan*/,
                                                      const std::string& name) const {
  if (producer_in(model_.graph, name) == nullptr) return std::nullopt;
  const std::string tensor = Edge(name).tensor();
  return PlannedOutput{tensor, tensor};
}

void ModelSource::complete_cut(PlannedInput& input, const Plan& /*plan*/,
                               const Tensors& tensors) const {
  const GraphDef& graph = model_.graph;
  if (!input.type.is_known()) input.type = element_type(declared_type(graph, input.tensor));
  if (!input.sizes) input.sizes = to_size_specs(declared_shape(graph, tensors, input.tensor));
  // A tensor with a default may be fed any shape that its node declares.
  const NodeDef* node = producer_in(graph, input.tensor);
  if (node == nullptr || node->op != "PlaceholderWithDefault") return;
  const AttrValue* shape = node->find("shape");
  if (shape != nullptr && !shape->shapes.empty() && shape->shapes.front()) {
    input.sizes = to_size_specs(shape->shapes.front());
  }
}

bool ModelSource::are_aliases(const std::string& one, const std::string& other) const {
  const auto first = std::ranges::find(model_.signatures, one, &Signature::key);
  const auto second = std::ranges::find(model_.signatures, other, &Signature::key);
  const auto has_outputs = [&](auto found) {
    return found != model_.signatures.end() && !found->outputs.empty();
  };
  return has_outputs(first) && has_outputs(second) &&
         essence_of(*first, model_.graph) == essence_of(*second, model_.graph);
}

std::map<std::string, int64_t> ModelSource::recorded_ranks(const Plan& /*plan*/) const {
  std::map<std::string, int64_t> ranks;
  for (const NodeDef& node : model_.graph.nodes) {
    const AttrValue* hints = node.find("_output_shapes");
    for (size_t i = 0; hints != nullptr && i < hints->shapes.size(); ++i) {
      // Old graphs record a scalar and an unknown rank alike.
      const PartialShape& shape = hints->shapes[i];
      if (shape && !shape->empty()) ranks[fmt::format("{}:{}", node.name, i)] = std::ssize(*shape);
    }
  }
  return ranks;
}

}  // namespace tensorferry::tf

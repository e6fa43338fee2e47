// The way of a model: import, upgrade, analyse, patch, pad, write.
#include "xla/xla.h"

#include "formats/tf/saved_model_folder.h"
#include "support/files.h"
#include "support/progress.h"
#include "support/text.h"
#include "xla/op_table.h"
#include "xla/patch/patch.h"
#include "xla/upgrade/upgrade.h"

namespace tensorferry::xla {
namespace {

void require_plain_options(const Options& options) {
  const std::pair<bool, std::string_view> flags[] = {
      {!options.inputs_as_nchw.empty(), "--inputs-as-nchw"},
      {!options.outputs_as_nchw.empty(), "--outputs-as-nchw"},
      {!options.rename_inputs.empty(), "--rename-inputs"},
      {!options.rename_outputs.empty(), "--rename-outputs"},
      {!options.inputs_as_nhwc.empty(), "--inputs-as-nhwc"},
      {!options.outputs_as_nhwc.empty(), "--outputs-as-nhwc"},
      {options.unroll, "--unroll"},
      {!options.weights.empty(), "--weights"},
      {options.dequantize, "--dequantize"}};
  for (const auto& [is_given, flag] : flags) {
    if (is_given) throw UsageError(fmt::format("--to xla keeps the model as it is; drop {}", flag));
  }
}

const tf::Model& patchable_model(const Source& source, const Options& options) {
  require_plain_options(options);
  const tf::Model* model = tensorflow_model(source);
  if (const std::string format = source.describe().format;
      format == "keras" || format == "tfjs_layers") {
    throw UsageError(
        "--to xla patches a TensorFlow graph, which only Keras can make of a Keras file; pass "
        "--trust-code to have Keras load it");
  }
  // Text is read only as far as the importer needs, so the rest could not be kept.
  if (model == nullptr ||
      (model->format != tf::Format::kSavedModel && model->format != tf::Format::kGraphDef) ||
      is_text(map_file(model->files.front()).view())) {
    throw UsageError("--to xla takes a SavedModel or a GraphDef, in the binary format");
  }
  return *model;
}

bool has_same_keys(const std::vector<tf::SignatureTensor>& one,
                   const std::vector<tf::SignatureTensor>& other) {
  return std::ranges::is_permutation(one, other, {}, &tf::SignatureTensor::key,
                                     &tf::SignatureTensor::key);
}

/// A SavedModel keeps all of its signatures, so the options only choose the one to look into.
ImportedSignature import_saved_signature(const tf::Model& model, Options options) {
  const auto& all = model.signatures;
  if (all.empty() && options.outputs.empty() && options.shapes.empty()) {
    return {
        .report = {.format = "saved_model", .notes = {"unchecked: the model has no signature"}}};
  }
  if (options.signature.empty() && options.shapes.empty() && !all.empty() &&
      std::ranges::count(all, "serving_default", &tf::Signature::key) == 0) {
    options.signature = all.front().key;
  }
  ImportedSignature imported = import_endpoints(model, options);
  const tf::Signature& found = imported.endpoints;
  const auto saved = std::ranges::find(all, found.key, &tf::Signature::key);
  if (saved != all.end() && (!options.inputs.empty() || !options.outputs.empty()) &&
      !(has_same_keys(found.inputs, saved->inputs) &&
        has_same_keys(found.outputs, saved->outputs))) {
    throw UsageError("--to xla keeps a SavedModel's signatures; drop --inputs and --outputs");
  }
  return imported;
}

/// How notes begin, in their order. What is wrong is always an obstacle.
constexpr std::pair<Verdict, std::string_view> kNotes[] = {
    {Verdict::kRewritten, "rewrote"},
    {Verdict::kFails, "XLA cannot compile"},
    {Verdict::kWrongIfBounded, "a bounded size would break"},
    {Verdict::kFailsIfBounded, "a bounded size would break"},
    {Verdict::kMayFailIfBounded, "a bounded size may break"},
    {Verdict::kMayFail, "XLA may refuse"},
    {Verdict::kRecompiles, "XLA compiles anew for each value of"},
    {Verdict::kUnchecked, "unchecked:"}};

void add_notes(Report& report, std::string_view verdict, const ObstacleList& nodes) {
  for (const Obstacle& group : nodes.grouped()) {
    report.notes.push_back(fmt::format("{} {} at {}: {}{}", verdict, group.op,
                                       join_some(group.nodes, 2), group.reason,
                                       group.advice.empty() ? "" : "; " + group.advice));
  }
}

class Conversion {
 public:
  Conversion(const tf::Model& model, const Options& options)
      : options_(options), model_(model), file_(map_file(model.files.front())) {
    report_progress("importing", 0.1);
    catching_refusals([&] {
      signature_ = is_saved_model() ? import_saved_signature(model, options)
                                    : import_endpoints(model, options);
      signature_.endpoints.key = "serving_default";
      const Dims padded = choose_padded_sizes(signature_);
      report_progress("optimizing", 0.4);
      upgrade();
      patch(padded);
      if (!padded.empty()) pad(padded);
    });
  }

  /// `must_compile` is whether all of the model must.
  [[nodiscard]] Report report(bool must_compile) const {
    Report report = signature_.report;
    std::map<Verdict, ObstacleList> notes{{Verdict::kRewritten, upgraded_.replaced}};
    ObstacleList obstacles;
    for (const auto& [verdict, node, reason, advice, is_bounded] : findings_) {
      const bool fails =
          verdict == Verdict::kFails || (verdict == Verdict::kFailsIfBounded && is_bounded);
      const bool is_wrong =
          verdict == Verdict::kWrong || (verdict == Verdict::kWrongIfBounded && is_bounded);
      (is_wrong || (fails && must_compile) ? obstacles : notes[verdict])
          .add(node->op, node->name, Refusal(reason, advice));
    }
    report.obstacles = chain(report.obstacles, obstacles.grouped());
    for (const auto& [verdict, words] : kNotes) add_notes(report, words, notes[verdict]);
    add_notes(report, "could not rewrite", upgraded_.left);
    report.ops.clear();
    for (const NodeDef* node : Bodies(model_.graph).needed_nodes(endpoints(options_.signature)))
      ++report.ops[node->op];
    return report;
  }

  [[nodiscard]] std::string saved_model() const {
    return is_saved_model()
               ? with_graph_def(file_.view(), options_.tags, graph_def_, upgraded_.collections)
               : saved_model_around(graph_def_, signature_.endpoints, model_.init_nodes);
  }

 private:
  [[nodiscard]] bool is_saved_model() const { return model_.format == tf::Format::kSavedModel; }

  /// The outputs are those of one signature, or of all if `key` is empty.
  [[nodiscard]] Endpoints endpoints(const std::string& key) const {
    Endpoints found;
    for (const tf::Signature& signature : chain(model_.signatures, {signature_.endpoints})) {
      for (const auto& input : signature.inputs) found.inputs.push_back(input.tensor);
      for (const auto& output : signature.outputs) {
        if (key.empty() || signature.key == key) found.outputs.push_back(output.tensor);
      }
    }
    return found;
  }

  void upgrade() {
    upgraded_ = upgrade_graph(
        is_saved_model() ? file_.share(tf::graph_def_in(file_.view(), options_.tags)) : file_,
        endpoints(""));
    upgraded_model_ = model_;
    upgraded_model_.graph = std::move(upgraded_.graph);
  }

  void patch(const Dims& padded) {
    const Endpoints ends = endpoints(options_.signature);
    const Bodies bodies(upgraded_model_.graph);
    const GraphFacts facts(bodies, ends, observe(upgraded_model_, signature_, padded));
    Patch patch = patch_nodes(bodies, facts, options_.assume_finite);
    keep_outputs_apart(bodies, facts, signature_, patch);
    graph_def_ = edit_graph_def(upgraded_.serialized.view(), patch.edit);

    const NodeSet needed = bodies.needed_nodes(ends, patch.new_inputs);
    findings_ = std::move(patch.findings.all);
    std::erase_if(findings_, [&](const Finding& each) {
      return (each.verdict != Verdict::kRewritten && !needed.contains(each.node)) ||
             (has_property(*each.node, Property::kRunsAtLoad) && !model_.restore_node.empty());
    });
    std::ranges::sort(findings_, {},
                      [](const Finding& each) { return std::tie(each.node->name, each.reason); });
  }

  void pad(const Dims& sizes) {
    try {
      const tf::GraphDef patched = tf::parse_graph_def(Bytes(graph_def_));
      graph_def_ = edit_graph_def(graph_def_, pad_signature(Bodies(patched), signature_, sizes));
    } catch (const Refusal& refusal) {
      signature_.report.obstacles.push_back(
          {"(padding)", refusal.what(), "drop the bounds from --shape"});
    }
  }

  const Options& options_;
  const tf::Model& model_;
  Bytes file_;
  ImportedSignature signature_;
  UpgradedGraph upgraded_;
  tf::Model upgraded_model_;  // Has the nodes that the findings are about.
  std::vector<Finding> findings_;
  std::string graph_def_;
};

}  // namespace

Report convert(const Source& source, const std::string& output, const Options& options) {
  const tf::Model& model = patchable_model(source, options);
  const Conversion conversion(model, options);
  require_replaceable(model, output);
  Report report = conversion.report(false);
  if (!report.obstacles.empty()) throw ConversionError(report.obstacles);
  report_progress("writing", 0.7);
  write_saved_model(model, conversion.saved_model(), output);
  return report;
}

Report check(const Source& source, const Options& options) {
  return Conversion(patchable_model(source, options), options).report(true);
}

PatchedGraph patch_graph(std::string_view graph_def, bool assumes_finite) {
  const UpgradedGraph upgraded = upgrade_graph(Bytes(std::string(graph_def)), {});
  const Bodies bodies(upgraded.graph);
  const Patch patch = patch_nodes(bodies, GraphFacts(bodies, {}, {}), assumes_finite);
  const auto nodes_with = [&](Verdict verdict) {
    ObstacleList nodes;
    for (const Finding& each : patch.findings.all) {
      if (each.verdict == verdict)
        nodes.add(each.node->op, each.node->name, Refusal(each.reason, each.advice));
    }
    return nodes.grouped();
  };
  return {edit_graph_def(upgraded.serialized.view(), patch.edit), nodes_with(Verdict::kWrong),
          nodes_with(Verdict::kWrongIfBounded), nodes_with(Verdict::kFailsIfBounded)};
}

}  // namespace tensorferry::xla

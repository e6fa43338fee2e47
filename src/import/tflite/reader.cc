#include "import/tflite/reader.h"

#include "formats/common/damage.h"
#include "import/tflite/importer.h"
#include "import/tflite/metadata.h"
#include "support/files.h"
#include "support/paths.h"

namespace tensorferry::tflite {
namespace {

/// A name for a tensor that no other of its subgraph has.
std::string numbered_name(const Dataflow& flow, Link link) {
  return fmt::format("{}:#{}", flow.tensor_of(link).name, flow.place_of(link));
}

std::optional<SizeSpecs> declared_sizes(const StoredTensor& tensor) {
  return tensor.has_rank || !tensor.shape.empty() ? to_size_specs(tensor.signature) : std::nullopt;
}

class TfliteSource final : public Source {
 public:
  TfliteSource(Description description, StoredModel model, bool dequantizes,
               const EmbeddedOps& tensorflow)
      : description_(std::move(description)),
        model_(std::move(model)),
        metadata_(model_, description_.notes),
        flows_(model_, dequantizes),
        tensorflow_(tensorflow) {}

  [[nodiscard]] Description describe() const override {
    Description description = description_;
    if (model_.signatures.empty()) return description;
    for (const StoredSignature& each : flows_.signatures())
      description.signatures.push_back(each.key);
    return description;
  }

  [[nodiscard]] Plan endpoints(const std::string& signature,
                               const Options& /*options*/) const override {
    const Dataflow& flow = flows_.of_signature(signature);
    Plan plan{signature};
    std::set<int64_t> listed;
    if (std::ranges::count(flows_.signatures(), signature, &StoredSignature::key) > 0) {
      for (const auto& [name, tensor, after] : flow.inputs) {
        plan.inputs.push_back(input_at(flow, tensor, name));
        listed.insert(tensor.step);
      }
      for (const auto& [name, tensor, after] : flow.outputs) {
        plan.outputs.push_back({name, flow.path_of(tensor)});
      }
    }
    for (Link link{0, 0}; link.step < std::ssize(flow.subgraph->inputs); ++link.step) {
      if (!listed.contains(link.step))
        plan.spare_inputs.push_back(input_at(flow, link, flow.path_of(link)));
    }
    if (flow.outputs.empty()) {
      for (const Link effect : flow.effects) plan.effects.push_back(flow.steps[effect.step].name);
    }
    return plan;
  }

  // The options of operators are read as they are imported, so damage shows that late.

  void initialize(Import& import, const Plan& plan) const override {
    reading_file(description_.files.front(), model_.content.view(),
                 [&] { Importer(flows_, plan.signature, tensorflow_, import).initialize(); });
  }

  Operands translate(Import& import, const Plan& plan) const override {
    Operands results = reading_file(description_.files.front(), model_.content.view(), [&] {
      return Importer(flows_, plan.signature, tensorflow_, import).run(plan);
    });
    for (const PlannedInput& input : plan.inputs)
      note_scale(import, plan, input.name, input.tensor);
    for (const auto& [name, tensor] : plan.outputs) note_scale(import, plan, name, tensor);
    return results;
  }

  /// The file's own names come before the paths.
  [[nodiscard]] std::optional<PlannedOutput> find_tensor(const Plan& plan,
                                                         const std::string& name) const override {
    const Dataflow& flow = flows_.of_signature(plan.signature);
    for (int64_t step = 0; step < std::ssize(flow.steps); ++step) {
      for (Link link{step, 0}; link.result < std::ssize(flow.steps[step].results); ++link.result) {
        const std::string& own = flow.tensor_of(link).name;
        if (name == own || (name.starts_with(own) && name == numbered_name(flow, link))) {
          return PlannedOutput{name, flow.path_of(link)};
        }
      }
    }
    for (const std::string& path : {name, name + ":0"}) {
      if (flow.by_path.contains(path)) return PlannedOutput{path, path};
    }
    return std::nullopt;
  }

  [[nodiscard]] std::string runtime_name(const Plan& plan,
                                         const std::string& tensor) const override {
    const Dataflow& flow = flows_.of_signature(plan.signature);
    const auto found = flow.by_path.find(tensor);
    return found == flow.by_path.end() ? tensor : numbered_name(flow, found->second);
  }

  void complete_cut(PlannedInput& input, const Plan& plan,
                    const Tensors& /*tensors*/) const override {
    const StoredTensor* tensor = tensor_at(plan, input.tensor);
    if (tensor == nullptr || input.type.is_known()) return;
    input.type = held_type(*tensor, flows_.dequantizes());
    input.sizes = declared_sizes(*tensor);
  }

  [[nodiscard]] std::map<std::string, int64_t> recorded_ranks(const Plan& plan) const override {
    const Dataflow& flow = flows_.of_signature(plan.signature);
    std::map<std::string, int64_t> ranks;
    for (const auto& [path, link] : flow.by_path) {
      if (const auto sizes = declared_sizes(flow.tensor_of(link))) ranks[path] = std::ssize(*sizes);
    }
    return ranks;
  }

  [[nodiscard]] Metadata metadata(const Plan& plan, const Options& options) const override {
    return metadata_.for_result(flows_.of_signature(plan.signature), plan, options);
  }

 private:
  /// Null for one inside a call.
  [[nodiscard]] const StoredTensor* tensor_at(const Plan& plan, const std::string& path) const {
    const Dataflow& flow = flows_.of_signature(plan.signature);
    const auto found = flow.by_path.find(path);
    return found == flow.by_path.end() ? nullptr : &flow.tensor_of(found->second);
  }

  [[nodiscard]] PlannedInput input_at(const Dataflow& flow, Link link,
                                      const std::string& name) const {
    const StoredTensor& tensor = flow.tensor_of(link);
    PlannedInput input{name, flow.path_of(link), held_type(tensor, flows_.dequantizes()),
                       declared_sizes(tensor)};
    input.may_be_scalar = !input.sizes;
    return input;
  }

  void note_scale(Import& import, const Plan& plan, const std::string& name,
                  const std::string& path) const {
    const StoredTensor* tensor = tensor_at(plan, path);
    if (tensor == nullptr || !is_quantized(*tensor) || tensor->quantization.is_per_axis()) return;
    const bool is_real = flows_.dequantizes();
    import.note(fmt::format("'{}' {} quantized: {}{}", name, is_real ? "was" : "is",
                            meaning_of(tensor->quantization, tensor->type.dtype()),
                            is_real ? ", which it now holds as a float32" : ""));
  }

  Description description_;
  StoredModel model_;
  StoredMetadata metadata_;
  mutable Dataflows flows_;
  const EmbeddedOps& tensorflow_;
};

}  // namespace

bool is_model_file(const std::string& path) {
  return is_present(path) && !is_folder(path) && is_model(map_file(path).view());
}

std::unique_ptr<Source> open_model(const std::string& path, const Options& options,
                                   const EmbeddedOps& tensorflow) {
  return open_content(map_file(path), {.format = "tflite", .files = {path}}, options, tensorflow);
}

std::unique_ptr<Source> open_content(const Bytes& content, const Description& description,
                                     const Options& options, const EmbeddedOps& tensorflow) {
  return reading_file(description.files.front(), content.view(), [&] {
    StoredModel model = parse_model(content);
    if (model.signatures.empty() && !options.signature.empty()) {
      throw UsageError("the model has no signatures; drop --signature");
    }
    return std::make_unique<TfliteSource>(description, std::move(model), options.dequantize,
                                          tensorflow);
  });
}

}  // namespace tensorferry::tflite

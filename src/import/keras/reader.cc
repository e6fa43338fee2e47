#include "import/keras/reader.h"

#include <algorithm>

#include "import/common/report.h"
#include "import/keras/dtype_policy.h"
#include "import/keras/endpoints.h"
#include "import/keras/foreign_code.h"
#include "import/keras/registry.h"
#include "import/keras/walk.h"

namespace tensorferry::keras {
namespace {

struct ListedLayer {
  std::string path;
  const Layer* layer;
};

/// Each model comes before its own layers.
void list_layers(const Layer& model, const std::string& prefix, std::vector<ListedLayer>& list) {
  for (const Layer& layer : model.layers) {
    list.push_back({prefix + layer.name, &layer});
    if (layer.is_model()) list_layers(layer, prefix + layer.name + "/", list);
  }
}

void find_application_marks(const Layer& layer, std::set<std::string_view>& found) {
  for (const std::string_view mark : {kConvNextMark, kInceptionResNetMark}) {
    if (layer.name.ends_with(mark)) found.insert(mark);
  }
  for (const Layer& inner : layer.layers) find_application_marks(inner, found);
}

std::vector<std::string> paths_of(const std::vector<PlannedOutput>& outputs) {
  std::vector<std::string> paths;
  for (const PlannedOutput& output : outputs) paths.push_back(output.tensor);
  return paths;
}

class KerasSource final : public Source {
 public:
  KerasSource(Model model, const EmbeddedOps& tensorflow)
      : model_(std::move(model)), tensorflow_(tensorflow) {
    list_layers(model_.root, "", layers_);
    find_application_marks(model_.root, application_marks_);
  }

  [[nodiscard]] Description describe() const override {
    return {.format = model_.format, .files = model_.files};
  }

  [[nodiscard]] Plan endpoints(const std::string& /*signature*/,
                               const Options& /*options*/) const override {
    const Layer& root = model_.root;
    if (root.is_model()) return endpoints_of(root);
    const Refusal refusal = refusal_of_unknown(root);
    throw ConversionError({{root.class_name, refusal.what(), refusal.advice(), {root.name}}});
  }

  /// No file holds the state of a recurrent layer, which starts at zero. A dry run tells its shape.
  void initialize(Import& import, const Plan& plan) const override {
    if (!keeps_state(model_.root)) return;
    Builder b(std::make_shared<SymbolTable>());
    Import trial(import.options(), b);
    for (const PlannedInput& input : plan.inputs) {
      if (!input.sizes || !input.type.held) continue;
      Dims shape;
      for (const auto& size : *input.sizes) {
        shape.push_back(size && size->symbol.empty() ? Dim(size->number) : b.fresh_size());
      }
      trial.feed(input.tensor, b.add_input({input.name}, {input.type.dtype(), shape}));
    }
    Session session = session_in(trial);
    session.creates_state = true;
    compute_tensors(session, model_.root, paths_of(plan.outputs));
    for (const auto& [key, content] : trial.state()) {
      if (content.kind != Operand::Kind::kTensor) continue;
      const Value last = content.tensor();
      import.state()[key] = import.builder().full(last.dtype(), last.shape(), 0);
    }
  }

  Operands translate(Import& import, const Plan& plan) const override {
    return compute_tensors(session_in(import), model_.root, paths_of(plan.outputs));
  }

  /// A layer's name stands for its first result.
  [[nodiscard]] std::optional<PlannedOutput> find_tensor(const Plan& /*plan*/,
                                                         const std::string& name) const override {
    std::vector<std::string> nested;
    for (const auto& [path, layer] : layers_) {
      if (path == name) return PlannedOutput{name, path + ":0"};
      if (layer->name == name) nested.push_back(path);
    }
    if (nested.size() != 1) return std::nullopt;
    return PlannedOutput{name, nested.front() + ":0"};
  }

  /// Behind a layer that was refused. Those that follow cast what they get, so its policy will do.
  void complete_cut(PlannedInput& input, const Plan& /*plan*/,
                    const Tensors& /*tensors*/) const override {
    const std::string path = input.tensor.substr(0, input.tensor.find_first_of("#:"));
    const auto maker = std::ranges::find(layers_, path, &ListedLayer::path);
    if (!input.type.is_known() && maker != layers_.end()) {
      input.type = policy_of(*maker->layer).compute;
    }
  }

  [[nodiscard]] std::vector<LayerSummary> layers(const Tensors& tensors) const override {
    std::vector<LayerSummary> summaries;
    for (const auto& [path, layer] : layers_) {
      std::vector<Endpoint>& outputs = summaries.emplace_back(path, layer->class_name).outputs;
      while (true) {
        const auto found = tensors.find(fmt::format("{}:{}", path, outputs.size()));
        if (found == tensors.end()) break;
        const auto& [name, result] = *found;
        outputs.push_back(result.is_data() ? describe_endpoint(name, result.any_part().type())
                                           : Endpoint{name});
      }
    }
    return summaries;
  }

 private:
  [[nodiscard]] Session session_in(Import& import) const {
    return {import, model_.version, tensorflow_, application_marks_, masked_};
  }

  Model model_;
  const EmbeddedOps& tensorflow_;
  std::vector<ListedLayer> layers_;
  std::set<std::string_view> application_marks_;
  mutable std::unordered_set<std::string> masked_;
};

}  // namespace

bool is_model_file(const std::string& path) { return is_model(path); }

std::unique_ptr<Source> open_model(const std::string& path, const Options& options,
                                   const EmbeddedOps& tensorflow) {
  if (!options.signature.empty()) {
    throw UsageError("a Keras model has no signatures; drop --signature");
  }
  return std::make_unique<KerasSource>(read_model(path), tensorflow);
}

}  // namespace tensorferry::keras

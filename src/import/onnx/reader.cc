#include "import/onnx/reader.h"

#include <algorithm>
#include <cctype>

#include "formats/common/damage.h"
#include "import/onnx/importer.h"
#include "support/files.h"
#include "support/paths.h"
#include "support/text.h"

namespace tensorferry::onnx {
namespace {

/// Turns the names that a model gives to sizes into symbols, which --shape can spell.
class SizeNames {
 public:
  std::optional<SizeSpecs> sizes_of(const StoredValue& input) {
    if (!input.shape) return std::nullopt;
    std::map<std::string_view, int> uses;
    for (const StoredSize& size : *input.shape) ++uses[size.name];
    SizeSpecs sizes;
    for (const auto& [number, name] : *input.shape) {
      if (number >= 0) {
        sizes.emplace_back(SizeSpec{number});
      } else if (uses[name] == 1 && !means_any_size(name)) {
        sizes.emplace_back(SizeSpec{1, symbol_for(name)});
      } else {
        // Exporters call height and width alike "dynamic", and no runtime holds them to that.
        sizes.emplace_back();
      }
    }
    return sizes;
  }

 private:
  static bool means_any_size(std::string_view name) {
    return std::ranges::none_of(name, [](unsigned char c) { return std::isalpha(c) != 0; }) ||
           name == "None" || name == "dynamic" || name == "unknown" || name == "unk";
  }

  const std::string& symbol_for(std::string_view name) {
    const auto [entry, is_new] = symbols_.try_emplace(name, name);
    std::string& symbol = entry->second;
    if (!is_new) return symbol;
    std::ranges::replace_if(symbol, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
    if (std::isdigit(symbol.front()) != 0) symbol.insert(symbol.begin(), '_');
    while (!taken_.insert(symbol).second) symbol += fmt::format("_{}", symbols_.size());
    return symbol;
  }

  std::map<std::string_view, std::string> symbols_;
  std::set<std::string> taken_;
};

std::optional<DefaultValue> default_from(const StoredTensor* stored) {
  if (stored == nullptr || !stored->data || !stored->type.held) return std::nullopt;
  return DefaultValue{stored->type, stored->data->shape(),
                      [data = *stored->data](Builder& b) { return b.constant(data); }};
}

class OnnxSource final : public Source {
 public:
  explicit OnnxSource(StoredModel model)
      : model_(std::move(model)), main_(indexes_.of(model_.graph)) {
    // Damage then shows while the file is read.
    for (const auto& [key, function] : model_.functions) indexes_.of(function.body);
  }

  [[nodiscard]] Description describe() const override {
    return {.format = "onnx", .files = model_.files};
  }

  [[nodiscard]] Plan endpoints(const std::string& signature,
                               const Options& options) const override {
    Plan plan{signature};
    SizeNames names;
    const bool keeps_defaults = !lists_weights_as_inputs() && options.runtime.empty() &&
                                (options.to.empty() || options.to == "onnx");
    std::vector<std::string> fixed;
    std::set<std::string_view> listed;
    for (const StoredValue& input : model_.graph.inputs) {
      if (!listed.insert(input.name).second) continue;
      const std::string name(input.name);
      const auto usual = default_from(main_.initializer(name));
      if (main_.initializer(name) == nullptr || (usual && keeps_defaults)) {
        plan.inputs.push_back({name, name, input.type, names.sizes_of(input), usual});
      } else {
        fixed.push_back("'" + name + "'");
      }
    }
    if (!fixed.empty() && !lists_weights_as_inputs() && options.inputs.empty()) {
      plan.notes.push_back(
          fmt::format("inputs with a default became constants, unless --inputs names them: {}",
                      join_some(fixed, 4)));
    }
    listed.clear();
    for (const StoredValue& output : model_.graph.outputs) {
      const std::string name(output.name);
      if (listed.insert(output.name).second) plan.outputs.push_back({name, name});
    }
    return plan;
  }

  Operands translate(Import& import, const Plan& plan) const override {
    return run_model(model_, indexes_, import, plan);
  }

  [[nodiscard]] std::optional<PlannedOutput> find_tensor(const Plan& /*plan*/,
                                                         const std::string& name) const override {
    return main_.defines(name) ? std::optional(PlannedOutput{name, name}) : std::nullopt;
  }

  void complete_cut(PlannedInput& input, const Plan& /*plan*/,
                    const Tensors& /*tensors*/) const override {
    const StoredValue* declared = main_.declaration(input.tensor);
    const bool is_input = main_.is_input(input.tensor);
    if (is_input) input.default_value = default_from(main_.initializer(input.tensor));
    if (declared == nullptr || (input.type.is_known() && !is_input)) return;
    input.type = declared->type;
    input.sizes.reset();
    if (!declared->shape) return;
    Ints sizes;
    for (const StoredSize& size : *declared->shape) sizes.push_back(size.number);
    input.sizes = to_size_specs(sizes);
  }

  [[nodiscard]] Metadata metadata(const Plan& /*plan*/, const Options& /*options*/) const override {
    return {.properties = model_.metadata};
  }

 private:
  /// Before version 4 of the format every initializer had to be an input, and some exporters still
  /// list them all.
  [[nodiscard]] bool lists_weights_as_inputs() const {
    const auto& weights = model_.graph.initializers;
    const auto is_listed = [&](const StoredTensor& each) { return main_.is_input(each.name); };
    constexpr int64_t kMostDefaults = 8;
    return model_.ir_version < 4 || std::ranges::count_if(weights, is_listed) > kMostDefaults;
  }

  StoredModel model_;
  mutable GraphIndexes indexes_;
  const GraphIndex& main_;
};

}  // namespace

bool is_model_file(const std::string& path) {
  return is_present(path) && !is_folder(path) && is_model(map_file(path).view());
}

std::unique_ptr<Source> open_model(const std::string& path, const Options& options) {
  if (!options.signature.empty()) {
    throw UsageError("an ONNX model has no signatures; drop --signature");
  }
  const Bytes content = map_file(path);
  return reading_file(path, content.view(),
                      [&] { return std::make_unique<OnnxSource>(parse_model(path, content)); });
}

}  // namespace tensorferry::onnx

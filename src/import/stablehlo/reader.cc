#include "import/stablehlo/reader.h"

#include "formats/common/damage.h"
#include "formats/mlir/read.h"
#include "import/stablehlo/endpoints.h"
#include "support/files.h"
#include "support/paths.h"
#include "support/text.h"

namespace tensorferry::stablehlo {
namespace {

class ModuleSource final : public Source {
 public:
  /// `exported` is empty but for the module, if the file has no more than that.
  ModuleSource(Description description, mlir::Exported exported, const Options& options)
      : description_(std::move(description)),
        exported_(std::move(exported)),
        program_(mlir::read_module(exported_.module)) {
    // Text declares a function public unless it says otherwise, so `main` needs no choosing.
    const auto& functions = program_.module().functions;
    if (functions.contains("main") && options.signature.empty()) return;
    for (const auto& [name, function] : functions) {
      if (function.is_public || name == "main") description_.signatures.push_back(name);
    }
  }

  [[nodiscard]] Description describe() const override { return description_; }

  [[nodiscard]] Plan endpoints(const std::string& signature,
                               const Options& /*options*/) const override {
    Plan plan = endpoints_of(program_, entry_of(signature), exported_.arguments);
    plan.signature = signature;
    return plan;
  }

  Operands translate(Import& import, const Plan& plan) const override {
    const Entry entry = entry_of(plan.signature);
    Operands inputs;
    for (size_t i = 0; i < entry.inputs().size(); ++i) inputs.push_back(*import.fed(input_path(i)));
    Importer importer(program_, import);
    const Operands outputs =
        catching_refusals([&] { return entry.call(importer, import, inputs, ""); });
    failed_types_ = importer.failed_types();

    std::unordered_map<std::string, Operand> by_path;
    for (size_t i = 0; i < outputs.size(); ++i) by_path[output_path(i)] = outputs[i];
    Operands results;
    for (const auto& [name, tensor] : plan.outputs) {
      results.push_back(by_path.contains(tensor) ? by_path[tensor] : import.computed(tensor));
    }
    return results;
  }

  void complete_cut(PlannedInput& input, const Plan& /*plan*/,
                    const Tensors& /*tensors*/) const override {
    const auto found = failed_types_.find(input.tensor);
    if (input.type.is_known() || found == failed_types_.end()) return;
    input.type = found->second->element;
    input.sizes = to_size_specs(found->second->shape);
  }

 private:
  [[nodiscard]] Entry entry_of(const std::string& signature) const {
    const auto& functions = program_.module().functions;
    const auto found = functions.find(signature.empty() ? "main" : signature);
    if (found != functions.end()) return {program_, found->second, exported_.platforms};
    if (description_.signatures.empty()) {
      throw FileError(fmt::format("'{}' has no public function", description_.files.front()));
    }
    throw UsageError("choose a function with --signature: " + join(description_.signatures));
  }

  Description description_;
  mlir::Exported exported_;
  Program program_;
  /// Of the last import.
  mutable FailedTypes failed_types_;
};

}  // namespace

bool is_model_file(const std::string& path) {
  if (!is_present(path) || is_folder(path)) return false;
  const Bytes content = map_file(path);
  return mlir::is_bytecode(content.view()) || mlir::is_module_text(content.view()) ||
         mlir::is_exported(content.view());
}

std::unique_ptr<Source> open_model(const std::string& path, const Options& options) {
  const Bytes content = map_file(path);
  const bool is_bare = mlir::is_bytecode(content.view()) || mlir::is_module_text(content.view());
  try {
    return reading_file(path, content.view(), [&] {
      return std::make_unique<ModuleSource>(
          Description{.format = is_bare ? "stablehlo" : "jax_exported", .files = {path}},
          is_bare ? mlir::Exported{content} : mlir::read_exported(content), options);
    });
  } catch (const Refusal& refusal) {
    throw FileError(
        fmt::format("cannot read '{}': {}; {}", path, refusal.what(), refusal.advice()));
  }
}

}  // namespace tensorferry::stablehlo

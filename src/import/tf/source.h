#pragma once

#include "formats/tf/model.h"
#include "import/common/embedded_program.h"
#include "import/common/source.h"
#include "import/tf/registry.h"

namespace tensorferry::tf {

/// A model that is made of TensorFlow's ops, whichever files it came from.
class ModelSource final : public Source {
 public:
  /// Both must outlive it. `ops` are the translators of its nodes.
  explicit ModelSource(const Model& model, const Registry& ops = registry())
      : model_(model), ops_(ops) {}
  explicit ModelSource(std::unique_ptr<const Model> model, ProgramReader read_program = nullptr)
      : ModelSource(*model) {
    owned_ = std::move(model);
    read_program_ = read_program;
  }

  [[nodiscard]] const Model& model() const { return model_; }
  [[nodiscard]] const Registry& ops() const { return ops_; }
  /// The checkpoint's tensors that have been imported, so that all signatures share each.
  [[nodiscard]] std::map<std::string, Tensor>& weights() const { return weights_; }
  /// What `content`, an attribute of one of the model's nodes, holds. It is read once.
  [[nodiscard]] const EmbeddedProgram& program(const std::string& content) const;

  [[nodiscard]] Description describe() const override;
  [[nodiscard]] Plan endpoints(const std::string& signature, const Options& options) const override;
  Operands translate(Import& import, const Plan& plan) const override;
  void initialize(Import& import, const Plan& plan) const override;
  [[nodiscard]] std::optional<PlannedOutput> find_tensor(const Plan& plan,
                                                         const std::string& name) const override;
  void complete_cut(PlannedInput& input, const Plan& plan, const Tensors& tensors) const override;
  [[nodiscard]] bool are_aliases(const std::string& one, const std::string& other) const override;
  [[nodiscard]] std::map<std::string, int64_t> recorded_ranks(const Plan& plan) const override;

 private:
  [[nodiscard]] std::vector<PlannedOutput> final_tensors(Plan plan, const Options& options) const;

  const Model& model_;
  const Registry& ops_;
  std::unique_ptr<const Model> owned_;
  mutable std::map<std::string, Tensor> weights_;
  ProgramReader read_program_ = nullptr;
  mutable std::map<const std::string*, std::unique_ptr<EmbeddedProgram>> programs_;
};

}  // namespace tensorferry::tf

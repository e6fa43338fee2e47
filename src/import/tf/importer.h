#pragma once

#include "import/tf/source.h"

namespace tensorferry::tf {

/// Walks a TensorFlow graph for one import, and inlines its functions.
class Importer {
 public:
  Importer(const ModelSource& source, Import& import) : source_(source), import_(import) {}

  /// Runs the main graph as far as these tensors, or "^node"s, need.
  Operands run(const std::vector<std::string>& fetches);
  /// Inlines a function of the model's library.
  Operands call(std::string_view function, const Operands& arguments,
                const std::string& caller_path);

  [[nodiscard]] const ModelSource& source() const { return source_; }
  [[nodiscard]] const Model& model() const { return source_.model(); }
  [[nodiscard]] Import& import() const { return import_; }
  /// Whether the node at hand is inside a function with `jit_compile`, which XLA would run.
  [[nodiscard]] bool is_compiled() const { return compiled_depth_ > 0; }

 private:
  class Frame;

  /// One failed operand stands for all the results of a node that failed.
  Operands translate(const NodeDef& def, const std::string& path, Operands operands,
                     const std::vector<std::string>& operand_names);

  const ModelSource& source_;
  Import& import_;
  int construct_depth_ = 0;
  int compiled_depth_ = 0;
};

}  // namespace tensorferry::tf

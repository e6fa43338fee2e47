#pragma once

#include "import/stablehlo/importer.h"

namespace tensorferry::stablehlo {

/// A function as it is called from outside. JAX puts arguments of its own ahead of the user's: the
/// index of a platform if there are several, and a token for each kind of effect.
class Entry {
 public:
  /// `platforms` may be unknown, and then empty.
  Entry(const Program& program, const mlir::StoredFunction& function,
        const std::vector<std::string>& platforms);

  [[nodiscard]] const mlir::StoredFunction& function() const { return function_; }
  /// The positions of the user's arguments and results among all.
  [[nodiscard]] const Ints& inputs() const { return inputs_; }
  [[nodiscard]] const Ints& outputs() const { return outputs_; }
  [[nodiscard]] const mlir::StoredType& argument_type(int64_t position) const;
  [[nodiscard]] const mlir::StoredType& result_type(int64_t position) const;

  /// From the user's arguments to the user's results, both in their stored form.
  Operands call(Importer& importer, Import& import, const Operands& inputs,
                const std::string& prefix) const;

 private:
  const mlir::StoredModule& module_;
  const mlir::StoredFunction& function_;
  std::optional<int64_t> platform_index_;
  bool guesses_platform_ = false;
  Ints inputs_;
  Ints outputs_;
};

}  // namespace tensorferry::stablehlo

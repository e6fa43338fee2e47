#pragma once

#include <unordered_map>

#include "formats/mlir/stored_module.h"

namespace tensorferry::stablehlo {

/// A module, with a name for each op.
class Program {
 public:
  /// No op has these names, so arguments and results can go by them.
  static constexpr std::string_view kArgument = "argument";
  static constexpr std::string_view kReturn = "return";

  explicit Program(mlir::StoredModule module);

  [[nodiscard]] const mlir::StoredModule& module() const { return module_; }
  /// Made from its location or else from its kind, and unique in its function.
  [[nodiscard]] const std::string& name_of(const mlir::StoredOp& op) const {
    return names_.at(&op);
  }

 private:
  /// How often each name has been asked for.
  using NameCounts = std::unordered_map<std::string, int>;

  void name_ops(const mlir::StoredRegion& region, NameCounts& counts);

  mlir::StoredModule module_;
  std::unordered_map<const mlir::StoredOp*, std::string> names_;
};

/// `text` with nothing that would need quotes in a shell, or would split a list of names.
std::string plain_name(std::string_view text);

}  // namespace tensorferry::stablehlo

#pragma once

#include "import/stablehlo/registry.h"

namespace tensorferry::stablehlo {

/// A value of a module. StableHLO broadcasts the operands of each elementwise op with ops of their
/// own, where the IR does that on the way. So a broadcast is put off until another op needs it.
struct Held {
  Operand operand;
  /// If it has a value, `operand` is compact: it is still to be broadcast to this.
  std::optional<Dims> shape;
};

/// The `Held::shape` of each of an op's operands.
using Broadcasts = std::vector<std::optional<Dims>>;

/// Finds the translator for one op, and holds what that gives to what the module declares.
class Translation {
 public:
  struct Result {
    Operands results;
    /// See Held. Only a single result is ever compact.
    std::optional<Dims> shape;
  };

  /// With `maps`, see Operation::map_region.
  Translation(const mlir::StoredOp& op, const mlir::StoredModule& module, bool maps);

  /// As the registry and the report name the op.
  [[nodiscard]] const std::string& kind() const { return kind_; }
  /// An op without a translator is an obstacle of its own, whatever came before it.
  [[nodiscard]] bool forwards_failures() const {
    return entry_ == nullptr || entry_->traits.forwards_failures;
  }
  [[nodiscard]] bool takes_compact(size_t position) const;

  /// A refusal tells the op's place in the program that was exported.
  [[nodiscard]] Result run(const Operation& op, const Broadcasts& broadcasts) const;

 private:
  [[nodiscard]] Operands translate(const Operation& whole) const;
  [[nodiscard]] Result run_unplaced(const Operation& op, const Broadcasts& broadcasts) const;

  std::string kind_;
  const OpEntry* entry_ = nullptr;
  bool maps_;
  bool is_elementwise_ = false;
};

}  // namespace tensorferry::stablehlo

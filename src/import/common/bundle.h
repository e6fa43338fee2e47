#pragma once

#include "import/common/operand.h"

namespace tensorferry {

/// Operands that travel as one. Branches and loops see a list with the parts of all its members,
/// whose name spells their forms.
struct Bundle {
  enum class Form : char {
    kOptional = 'o',  // Whether it has a value, and then a value of each type that it may have.
    kRepeated = 'r',  // A length, the empty list that it was, and the tensor that each element is.
    kPrefix = 'p',    // A length, and a List of which that many elements are left.
    kColumns = 'c',   // An element without its parts, and a list for each of those.
  };

  Form form;
  Operands members;

  /// Nothing if the operand is no bundle.
  static std::optional<Bundle> of(const Operand& operand);
  [[nodiscard]] Operand operand() const;
};

[[nodiscard]] bool is_bundle(const Operand& operand);
[[nodiscard]] bool is_bundle(const Operand& operand, Bundle::Form form);

}  // namespace tensorferry

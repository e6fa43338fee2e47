#pragma once

#include <memory>

#include "import/common/source_op.h"

namespace tensorferry {

/// A whole program of one format that a node of another holds, as XlaCallModule holds StableHLO.
/// The table of readers joins the two, so that neither includes the other.
class EmbeddedProgram {
 public:
  virtual ~EmbeddedProgram() = default;

  /// Inlines it on the node's operands. `platforms` are those that it was made for.
  [[nodiscard]] virtual Operands call(const SourceOp& node,
                                      const std::vector<std::string>& platforms) const = 0;
};

/// Throws Damage, or a Refusal for a version that we do not know.
using ProgramReader = std::unique_ptr<EmbeddedProgram> (*)(const Bytes& content);

}  // namespace tensorferry

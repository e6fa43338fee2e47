#pragma once

#include <nlohmann/json_fwd.hpp>
#include <variant>

#include "formats/common/settings.h"
#include "import/common/source_op.h"

namespace tensorferry {

/// The ops of one format that a file of another may hold, as TFLite holds TensorFlow's. The table
/// of readers joins the two, so that neither includes the other.
class EmbeddedOps {
 public:
  /// A node's settings; or the whole node, serialized as its own format does, or as JSON.
  using NodeSettings = std::variant<Settings, Bytes, const nlohmann::json*>;

  virtual ~EmbeddedOps() = default;

  [[nodiscard]] virtual bool has(std::string_view op) const = 0;
  /// See NodeRun.
  [[nodiscard]] virtual bool writes(std::string_view op) const = 0;
  /// Throws Damage.
  [[nodiscard]] virtual Operands translate(const Origin& node, const SourceOp& operands,
                                           const NodeSettings& settings) const = 0;
};

}  // namespace tensorferry

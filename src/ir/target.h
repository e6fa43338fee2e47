#pragma once

#include <string>

#include "ir/builder.h"

namespace tensorferry {

/// What a back end can write. The legalizer rewrites a graph until all of it is accepted.
class Target {
 public:
  virtual ~Target() = default;

  /// Such as "ONNX Runtime at opset 18".
  [[nodiscard]] virtual std::string name() const = 0;

  /// Whether the target has a kernel for this node, were its data of this dtype.
  [[nodiscard]] virtual bool has_kernel(const Node& node, DType dtype) const = 0;

  /// The node in the form that the target's kernel takes, or nothing if it has that form already.
  /// It is asked only about nodes that have a kernel.
  [[nodiscard]] virtual Values adapt(Builder& b, const Node& node) const = 0;

  /// What a user can do about a node that has no kernel and no decomposition.
  [[nodiscard]] virtual std::string advice(const Node& /*node*/) const {
    return "cut it away with --inputs or --outputs";
  }
};

}  // namespace tensorferry

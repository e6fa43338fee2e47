#pragma once

#include <string>

#include "ir/builder.h"

namespace tensorferry {

/// How a runtime computes a float node on integers, and what that asks of the result's scale.
enum class IntegerForm {
  kNone,
  kInParts,     ///< The ops that it decomposes into may have kernels.
  kByTable,     ///< Its result is to be looked up, for each of the 256 integers.
  kFree,        ///< Any scale will do.
  kAsOperands,  ///< The operands and the result have one scale.
  kUnit,        ///< The integers span 0 to 1.
  kSignedUnit,  ///< They span -1 to 1.
  kLogarithms,  ///< They span -16 to 0.
};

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

  /// For a float32 node, were its activations of this dtype.
  [[nodiscard]] virtual IntegerForm integer_form(const Node& /*node*/, DType /*dtype*/) const {
    return IntegerForm::kNone;
  }

  /// The largest magnitude of an int8 weight with which the layer's kernel is both right and fast.
  [[nodiscard]] virtual int largest_weight(const Node& /*layer*/) const { return 127; }

  /// What a user can do about a node that has no kernel and no decomposition.
  [[nodiscard]] virtual std::string advice(const Node& /*node*/) const {
    return "cut it away with --inputs or --outputs";
  }
};

}  // namespace tensorferry

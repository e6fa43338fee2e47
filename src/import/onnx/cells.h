#pragma once

#include "import/onnx/source_node.h"
#include "ir/families/recurrent.h"

// One step of an RNN, a GRU or an LSTM, for the layers that the IR's own ops cannot say.
namespace tensorferry::onnx {

enum class CellKind { kSimple, kGru, kLstm };

/// An activation function, by its name in lower case.
struct CellFunction {
  std::string name;
  double alpha = 0;
  double beta = 0;

  [[nodiscard]] Value apply(Builder& b, Value x) const;
  /// None if the IR's layers lack it.
  [[nodiscard]] std::optional<Activation> as_activation() const;
  bool operator==(const CellFunction&) const = default;
};

/// The settings of a node's cell for one direction.
struct CellSettings {
  CellKind kind;
  std::vector<CellFunction> functions;
  /// Limits what the gates and the candidate are given.
  std::optional<double> clip;
  /// An LSTM forgets as much as it takes in.
  bool couples_gates = false;

  /// For each direction.
  static std::vector<CellSettings> of(const SourceNode& node, CellKind kind, int64_t directions);
  /// None unless the IR has such a layer.
  [[nodiscard]] std::optional<std::vector<Activation>> activations() const;
  /// The next state of a `layer` of one direction. `fed` is the step's input times its weights.
  [[nodiscard]] Values step(Builder& b, const Recurrent& layer, Value fed,
                            const Values& state) const;
  bool operator==(const CellSettings&) const = default;
};

}  // namespace tensorferry::onnx

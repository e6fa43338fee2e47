#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ir/graph.h"
#include "support/errors.h"

namespace tensorferry::tf {

struct Failure;

/// What flows along an edge of a TensorFlow graph, as far as it needs IR values.
struct Operand {
  enum class Kind {
    kTensor,
    kComplex,    // Parts: real, imaginary.
    kResource,   // A handle; `name` is the key of its content in the importer's state.
    kReference,  // A TF1 variable: like a handle, but read wherever a tensor is wanted.
    kTable,      // Parts: keys, values.
    kList,       // A TensorList, or the flow of a TensorArray.
    kFailed,     // `name` is the tensor that `failure` could not make.
  };

  Operand() = default;
  Operand(Value value) : kind(Kind::kTensor), parts{value} {}
  Operand(Kind of_kind, Values values, std::string key = {})
      : kind(of_kind), parts(std::move(values)), name(std::move(key)) {}
  static Operand complex(Value real, Value imaginary) {
    return {Kind::kComplex, {real, imaginary}};
  }

  [[nodiscard]] bool failed() const { return kind == Kind::kFailed; }
  /// Throws InheritedFailure if it failed, and refuses any other kind than a real tensor.
  [[nodiscard]] Value tensor() const;
  bool operator==(const Operand&) const = default;

  Kind kind = Kind::kFailed;
  Values parts;
  std::string name;
  const Failure* failure = nullptr;
};
using Operands = std::vector<Operand>;

/// Why a node has no results. It becomes an obstacle only if an output depends on it, so the
/// assertions, summaries and optimizers in a file may use any op.
struct Failure {
  Origin origin;
  /// None if the node only inherits the failures of its operands.
  std::optional<Refusal> refusal;
  Operands causes;
  /// Its operands that were computed, where the user could end the model.
  std::vector<std::string> sound_inputs;
};

/// Thrown by a translator that needs an operand that failed.
struct InheritedFailure {
  Operands causes;
};

}  // namespace tensorferry::tf

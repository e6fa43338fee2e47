#pragma once

#include "import/keras/functions/parameter.h"
#include "import/keras/functions/signature.h"
#include "import/keras/registry.h"

namespace tensorferry::keras {

/// The call of a function of Keras or TensorFlow, with its arguments bound to a signature.
class Invocation {
 public:
  /// The config of one of Keras's operations counts as named arguments. Refuses an argument that
  /// the signature lacks, and the lack of one that has no default.
  Invocation(const LayerCall& layer, std::string_view signature);

  [[nodiscard]] const LayerCall& layer() const { return *layer_; }
  [[nodiscard]] const std::vector<Formal>& formals() const { return *formals_; }

  const Parameter& operator[](std::string_view name) const;
  const Parameter& operator[](int position) const { return parameters_.at(position); }
  /// The parameter at this position, as a real tensor.
  [[nodiscard]] Value input(int position = 0) const { return (*this)[position].tensor(); }
  /// The first so many.
  [[nodiscard]] Parameters first(int count) const;

  /// See Parameter::part.
  [[nodiscard]] Invocation part(size_t which) const;

 private:
  const LayerCall* layer_;
  /// The parameters refer to its defaults.
  std::shared_ptr<const std::vector<Formal>> formals_;
  Parameters parameters_;
};

/// It may return a Value, an Operand, Values or Operands.
using Implementation = TranslatorOf<Invocation>;

/// Adds a function under each of these names, which are separated by spaces.
void define(Registry& registry, std::string_view names, std::string_view signature,
            const Implementation& implementation, std::string_view limits = {});

/// For a function that is linear in its first parameter, which may then be complex.
Implementation partwise(const Implementation& linear);

/// The attributes of an op of TensorFlow. A dtype is given by its name, and None is the default.
using Attributes = std::map<std::string, Json>;

/// As attributes spell their choices.
std::string in_capitals(std::string text);

/// Runs our translator of an op of TensorFlow, as a step in translating `layer`.
Operands tensorflow_op(const LayerCall& layer, std::string_view op, Operands operands,
                       const Attributes& attributes = {});
/// The same, for its first result, which is real.
Value tensorflow_value(const LayerCall& layer, std::string_view op, Operands operands,
                       const Attributes& attributes = {});

}  // namespace tensorferry::keras

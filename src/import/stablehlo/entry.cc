#include "import/stablehlo/entry.h"

#include <algorithm>

#include "formats/mlir/attributes.h"
#include "import/stablehlo/numbers.h"

namespace tensorferry::stablehlo {
namespace {

bool is_platform_index(const mlir::Attributes& attributes) {
  const auto* name = mlir::find_as<std::string>(attributes, "jax.global_constant");
  return attributes.contains("jax.platform_index") || (name && *name == "_platform_index");
}

/// What JAX writes for the CPU is the least likely to hold a vendor's custom calls.
int64_t index_of_cpu(const std::vector<std::string>& platforms) {
  const auto is_cpu = [](const std::string& name) { return name == "cpu" || name == "CPU"; };
  const auto found = std::ranges::find_if(platforms, is_cpu);
  return found == platforms.end() ? 0 : found - platforms.begin();
}

}  // namespace

Entry::Entry(const Program& program, const mlir::StoredFunction& function,
             const std::vector<std::string>& platforms)
    : module_(program.module()), function_(function) {
  const int64_t count = std::ssize(function.body.arguments);
  if (count > 0 && (platforms.size() > 1 || is_platform_index(*function.argument_attributes[0]))) {
    platform_index_ = index_of_cpu(platforms);
    guesses_platform_ = platforms.empty();
  }
  // Old versions pass an empty tensor for a token.
  for (int64_t i = platform_index_ ? 1 : 0; i < count; ++i) {
    if (is_token(argument_type(i)) || function.argument_attributes[i]->contains("jax.token"))
      continue;
    inputs_.push_back(i);
  }
  for (int64_t i = 0; i < std::ssize(function.body.results); ++i) {
    if (is_token(result_type(i)) || function.result_attributes[i]->contains("jax.token")) continue;
    outputs_.push_back(i);
  }
}

const mlir::StoredType& Entry::argument_type(int64_t position) const {
  return *module_.values[function_.body.arguments[position]];
}

const mlir::StoredType& Entry::result_type(int64_t position) const {
  return *module_.values[function_.body.results[position]];
}

Operands Entry::call(Importer& importer, Import& import, const Operands& inputs,
                     const std::string& prefix) const {
  require(inputs.size() == inputs_.size(), "its module takes {} arguments, not {}", inputs_.size(),
          inputs.size());
  Builder& b = import.builder();
  Operands arguments;
  for (size_t i = 0, next = 0; i < function_.body.arguments.size(); ++i) {
    const mlir::StoredType& type = argument_type(i);
    if (next < inputs_.size() && std::cmp_equal(inputs_[next], i)) {
      arguments.push_back(stored_to_held(b, inputs[next++], type));
    } else if (i == 0 && platform_index_) {
      arguments.emplace_back(b.scalar(type.element.dtype(), *platform_index_));
    } else {
      arguments.emplace_back(is_token(type) ? token(b) : b.full(DType::kBool, {0}, 0));
    }
  }
  if (guesses_platform_) {
    import.note("the module is for several platforms and does not name them; the first is taken");
  }
  const Operands results = importer.enter(function_.body, arguments, prefix);
  Operands outputs;
  for (const int64_t i : outputs_) outputs.push_back(held_to_stored(b, results[i], result_type(i)));
  return outputs;
}

}  // namespace tensorferry::stablehlo

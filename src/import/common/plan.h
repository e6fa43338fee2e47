#pragma once

#include <set>
#include <string>
#include <vector>

#include "import/common/operand.h"
#include "shape/shape_spec.h"

namespace tensorferry {

/// No value for an unknown rank; -1 for an unknown size.
using DeclaredShape = std::optional<Ints>;

/// What an input holds if the caller leaves it out.
struct DefaultValue {
  ElementType type;
  Ints shape;
  std::function<Operand(Builder&)> build;
};

struct PlannedInput {
  std::string name;
  std::string tensor;
  ElementType type;
  /// No value while the rank is unknown.
  std::optional<SizeSpecs> sizes;
  std::optional<DefaultValue> default_value;
  /// Old graphs record a scalar and an unknown rank alike.
  bool may_be_scalar = false;
  /// Whether its rank is only being tried.
  bool is_guess = false;
  /// While the rank is unknown: a value for --shape that fits its uses, and what to tell the user.
  std::string likely_shape;
  std::string shape_advice;
  /// The least size that the model takes along each axis, if it tells.
  Ints least_sizes;
};

struct PlannedOutput {
  std::string name;
  std::string tensor;
};

struct StatePlan {
  /// Variables that the model assigns to.
  std::vector<std::string> variables;
  /// Those axes of theirs whose size changes from call to call.
  std::set<std::pair<std::string, int64_t>> open_axes;
  bool operator==(const StatePlan&) const = default;
};

/// Where a conversion starts and ends in the source graph.
struct Plan {
  std::string signature;
  std::vector<PlannedInput> inputs;
  std::vector<PlannedOutput> outputs;
  /// The model's own inputs that are not among `inputs`. One joins them if the outputs need it.
  std::vector<PlannedInput> spare_inputs;
  /// Nodes to run besides those that the outputs need.
  std::vector<std::string> effects;
  StatePlan state;
  std::vector<std::string> notes;
};

inline Ints to_declared_shape(const Dims& shape) {
  Ints sizes;
  for (const Dim size : shape) sizes.push_back(size.is_constant() ? size.value() : -1);
  return sizes;
}

inline std::optional<SizeSpecs> to_size_specs(const DeclaredShape& shape) {
  if (!shape) return std::nullopt;
  SizeSpecs sizes;
  for (const int64_t size : *shape) {
    sizes.push_back(size < 0 ? std::nullopt : std::optional(SizeSpec{size}));
  }
  return sizes;
}

}  // namespace tensorferry

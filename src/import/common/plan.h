#pragma once

#include <map>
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

/// One of the tensors that a decoder makes of some bytes.
struct DecodedPart {
  /// What it is to the format, such as "pixels" or "lengths".
  std::string role;
  /// In a record, the feature that it belongs to.
  std::string feature;
  /// Added to the name of that feature, or else of the encoded input, to give it its own.
  std::string suffix;
  ElementType type;
  /// For one string. Within a feature, or an input without features, a name means one size.
  SizeSpecs sizes;
  /// What the user must know to feed it, if anything.
  std::string meaning;
  /// Whether it is left out if nothing reads it.
  bool is_incidental = false;
  /// Where it is fed, once it is planned.
  std::string tensor;
};

/// An input of the model that holds files or records, and is replaced by the parts of those.
struct EncodedInput {
  std::string name;
  std::string tensor;
  int64_t rank = 0;
  /// As messages name it, such as "tf.Example records".
  std::string format;
  std::vector<DecodedPart> parts;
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
  /// Those among them that only other signatures assign to.
  std::set<std::string> read_only;
  bool operator==(const StatePlan&) const = default;
};

/// Why the nodes of these names are refused, although they have translators.
using Withheld = std::map<std::string, std::string>;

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
  Withheld withheld;
  std::vector<std::string> notes;
  /// One that is a part of another comes after that.
  std::vector<EncodedInput> encoded_inputs;
  /// See Destination.
  bool loops_may_remain = true;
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

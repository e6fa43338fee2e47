#pragma once

#include <string>
#include <vector>

#include "formats/tf/model.h"
#include "shape/shape_spec.h"

namespace tensorferry::tf {

struct PlannedInput {
  std::string name;
  std::string tensor;
  DataType dtype = DataType::kInvalid;
  /// No value while the rank is unknown.
  std::optional<SizeSpecs> sizes;
  /// Old graphs record a scalar and an unknown rank alike.
  bool may_be_scalar = false;
  std::string shape_advice;
};

struct PlannedOutput {
  std::string name;
  std::string tensor;
};

/// Where a conversion starts and ends in the source graph.
struct Plan {
  std::string signature;
  std::vector<PlannedInput> inputs;
  std::vector<PlannedOutput> outputs;
  /// The model's own inputs that are not among `inputs`. One joins them if the outputs need it.
  std::vector<PlannedInput> spare_inputs;
  /// Variables that the model assigns to.
  std::vector<std::string> state;
  std::vector<std::string> notes;
};

inline std::optional<SizeSpecs> to_size_specs(const PartialShape& shape) {
  if (!shape) return std::nullopt;
  SizeSpecs sizes;
  for (const int64_t size : *shape) {
    sizes.push_back(size < 0 ? std::nullopt : std::optional(SizeSpec{size}));
  }
  return sizes;
}

}  // namespace tensorferry::tf

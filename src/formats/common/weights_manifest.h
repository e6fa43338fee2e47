#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "ir/tensor.h"

// The weights of a TensorFlow.js model, be it a graph or Keras's layers.
namespace tensorferry {

struct ManifestWeight {
  std::string name;
  /// Dequantized. A complex weight has a last axis for its two parts.
  Tensor value;
  bool is_complex = false;
};

struct ManifestWeights {
  /// In the manifest's order, without an optimizer's.
  std::vector<ManifestWeight> weights;
  std::vector<std::string> files;
};

/// Reads the files that the "weightsManifest" of `model_file` lists. Throws FileError or Damage.
ManifestWeights read_manifest(const std::string& model_file, const nlohmann::json& manifest);

}  // namespace tensorferry

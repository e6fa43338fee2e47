#pragma once

#include "formats/tfjs/document.h"

namespace tensorferry::tfjs {

/// The contents of a model's weight files, by the names of the constants that they belong to.
class Weights {
 public:
  /// `model_file` is the JSON that lists the groups. Throws FileError or Damage.
  Weights(const std::string& model_file, const std::vector<WeightGroup>& groups);

  [[nodiscard]] const std::vector<std::string>& files() const { return files_; }

  /// Gives each Const its value. Throws Damage.
  void fill(std::vector<tf::NodeDef>& nodes) const;

 private:
  std::map<std::string, tf::TensorData> tensors_;
  std::vector<std::string> files_;
};

}  // namespace tensorferry::tfjs

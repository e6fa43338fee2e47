#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "support/bytes.h"

namespace tensorferry {

/// What a TFLite file tells the task libraries of its endpoints, such as their labels.
struct TaskMetadata {
  /// For a TFLite result. None if it would not be true of that.
  std::optional<std::string> flatbuffer;
  /// What is still true, for any other result.
  std::string json;
};

/// What a model file holds besides the model.
struct Metadata {
  /// By name. A value may be any bytes.
  std::vector<std::pair<std::string, std::string>> properties;
  /// Those that are packed into it, by name.
  std::vector<std::pair<std::string, Bytes>> files;
  std::optional<TaskMetadata> task;
};

}  // namespace tensorferry

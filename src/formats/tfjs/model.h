#pragma once

#include <optional>
#include <string>

#include "formats/tf/model.h"

// A TensorFlow.js graph model: a GraphDef as JSON, with its constants in files beside it.
namespace tensorferry::tfjs {

/// The JSON file that `path` is, or the model.json of a folder that holds no SavedModel.
std::optional<std::string> find_model_file(const std::string& path);

/// Throws FileError.
tf::Model read_model(const std::string& file);

}  // namespace tensorferry::tfjs

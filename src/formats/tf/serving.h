#pragma once

#include <optional>
#include <string>

namespace tensorferry::tf {

/// If `folder` holds numbered SavedModels, as TensorFlow Serving takes them, the highest one.
std::optional<std::string> newest_version(const std::string& folder);

}  // namespace tensorferry::tf

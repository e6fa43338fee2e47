#pragma once

#include <string>
#include <vector>

#include "tensorferry/tensorferry.h"

namespace tensorferry::cli {

/// Where --output-dir puts each model's result. Throws UsageError if two would be one, or if one
/// would replace a model.
std::vector<std::string> outputs_in(const std::string& folder,
                                    const std::vector<std::string>& models, const Options& options);

}  // namespace tensorferry::cli

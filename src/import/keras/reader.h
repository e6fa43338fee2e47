#pragma once

#include "import/common/embedded_ops.h"
#include "import/common/source.h"

namespace tensorferry::keras {

bool is_model_file(const std::string& path);
/// `tensorflow` translates the TensorFlow ops that Keras 2 wraps in layers.
std::unique_ptr<Source> open_model(const std::string& path, const Options& options,
                                   const EmbeddedOps& tensorflow);

}  // namespace tensorferry::keras

#pragma once

#include "import/common/source.h"

namespace tensorferry::onnx {

bool is_model_file(const std::string& path);
std::unique_ptr<Source> open_model(const std::string& path, const Options& options);

}  // namespace tensorferry::onnx

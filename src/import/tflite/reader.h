#pragma once

#include "import/common/embedded_ops.h"
#include "import/common/source.h"

namespace tensorferry::tflite {

bool is_model_file(const std::string& path);
/// `tensorflow` translates the Flex operators.
std::unique_ptr<Source> open_model(const std::string& path, const Options& options,
                                   const EmbeddedOps& tensorflow);
/// A model that is a part of the description's file.
std::unique_ptr<Source> open_content(const Bytes& content, const Description& description,
                                     const Options& options, const EmbeddedOps& tensorflow);

bool is_bundle_file(const std::string& path);
/// The only model of a MediaPipe bundle, or the one that --tag names. Its tags are its path inside.
std::unique_ptr<Source> open_bundle(const std::string& path, const Options& options,
                                    const EmbeddedOps& tensorflow);

}  // namespace tensorferry::tflite

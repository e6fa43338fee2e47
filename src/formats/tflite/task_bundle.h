#pragma once

#include <string>
#include <vector>

#include "support/bytes.h"

// MediaPipe's .task files: zip archives of TFLite models, further bundles and other files.
namespace tensorferry::tflite {

struct BundledFile {
  /// Its name, after those of the inner bundles that hold it.
  std::vector<std::string> path;
  Bytes content;
};

/// Whether it is a zip archive that names a TFLite model, or at least begins as only a bundle does.
bool is_bundle(const Bytes& content);

/// With those of the bundles inside it, in order of name. Throws Damage or Unsupported.
std::vector<BundledFile> files_in_bundle(const Bytes& content);

}  // namespace tensorferry::tflite

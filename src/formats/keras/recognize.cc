#include "formats/keras/recognize.h"

#include <filesystem>

#include "support/files.h"

namespace tensorferry::keras {

bool is_keras_file(const std::string& path) {
  if (std::error_code absent; !std::filesystem::is_regular_file(path, absent)) return false;
  const Bytes file = map_file(path);
  const std::string_view content = file.view();
  // A zip archive lists its members at its end.
  return content.starts_with("\x89HDF\r\n") ||
         (content.starts_with("PK\x03\x04") && content.rfind("model.weights.") != content.npos);
}

}  // namespace tensorferry::keras

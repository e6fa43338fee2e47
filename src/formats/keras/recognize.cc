#include "formats/keras/recognize.h"

#include "support/files.h"
#include "support/paths.h"

namespace tensorferry::keras {

bool is_keras_file(const std::string& path) {
  if (!is_file(path)) return false;
  const Bytes file = map_file(path);
  const std::string_view content = file.view();
  // A zip archive lists its members at its end.
  return content.starts_with("\x89HDF\r\n") ||
         (content.starts_with("PK\x03\x04") && content.rfind("model.weights.") != content.npos);
}

}  // namespace tensorferry::keras

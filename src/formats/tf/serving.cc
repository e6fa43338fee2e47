#include "formats/tf/serving.h"

#include "formats/tf/model.h"
#include "support/paths.h"
#include "support/text.h"

namespace tensorferry::tf {

std::optional<std::string> newest_version(const std::string& folder) {
  if (!is_folder(folder) || saved_model_file_in(folder)) return std::nullopt;
  std::optional<std::string> newest;
  int64_t highest = -1;
  for (const std::string& path : paths_in(folder)) {
    const int64_t version = parse_integer(path.substr(path.rfind('/') + 1)).value_or(-1);
    if (version > highest && saved_model_file_in(path)) {
      highest = version;
      newest = path;
    }
  }
  return newest;
}

}  // namespace tensorferry::tf

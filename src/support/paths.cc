#include "support/paths.h"

#include <algorithm>
#include <system_error>

#include "support/os/failure.h"
#include "support/os/file_system.h"

namespace tensorferry {

namespace fs = std::filesystem;

fs::path resolved(const fs::path& path) {
  std::error_code error;
  fs::path real = os::real_path(path, error);
  if (error) os::fail_to("read", path, error);
  return real;
}

bool is_present(const fs::path& path) {
  std::error_code absent;
  return fs::exists(path, absent) || os::is_link(path);
}

bool is_file(const fs::path& path) {
  std::error_code absent;
  return fs::is_regular_file(path, absent);
}

bool is_folder(const fs::path& path) {
  std::error_code absent;
  return fs::is_directory(path, absent);
}

bool is_real_folder(const fs::path& path) { return is_folder(path) && !os::is_link(path); }

std::vector<std::string> paths_in(const fs::path& folder) {
  const fs::path listed = folder.empty() ? "." : folder;
  std::vector<std::string> paths;
  if (!is_folder(listed)) return paths;
  try {
    for (const fs::directory_entry& entry : fs::directory_iterator(listed)) {
      paths.push_back((folder / entry.path().filename()).string());
    }
  } catch (const fs::filesystem_error& error) {
    os::fail_to("list", listed, error.code());
  }
  std::ranges::sort(paths);
  return paths;
}

bool is_hidden(const fs::path& path) {
  return std::any_of(path.begin(), path.end(), [](const fs::path& name) {
    return name != "." && name.native().starts_with('.');
  });
}

bool is_lexically_in(const fs::path& path, const fs::path& folder) {
  const fs::path relative = path.lexically_relative(folder);
  return !relative.empty() && *relative.begin() != "..";
}

}  // namespace tensorferry

#include "support/os/file_system.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>

#include "support/os/posix/descriptor.h"

namespace tensorferry::os {

namespace fs = std::filesystem;

bool is_link(const fs::path& path) {
  std::error_code absent;
  return fs::is_symlink(path, absent);
}

std::optional<fs::path> link_target(const fs::path& path) {
  std::error_code no_link;
  fs::path target = fs::read_symlink(path, no_link);
  if (no_link) return std::nullopt;
  return target;
}

fs::path real_path(const fs::path& path, std::error_code& error) {
  return fs::weakly_canonical(fs::path(".") / path, error);
}

bool may_be_own(const fs::path& path) {
  struct stat status{};
  return ::lstat(path.c_str(), &status) == 0 && status.st_uid == ::geteuid();
}

std::error_code make_private_folder(const fs::path& path) {
  return error_of(::mkdir(path.c_str(), S_IRWXU));
}

std::error_code rename(const fs::path& from, const fs::path& to) {
  return error_of(std::rename(from.c_str(), to.c_str()));
}

bool swap_paths([[maybe_unused]] const fs::path& one, [[maybe_unused]] const fs::path& other) {
#if defined(__linux__)
  return ::renameat2(AT_FDCWD, one.c_str(), AT_FDCWD, other.c_str(), RENAME_EXCHANGE) == 0;
#elif defined(__APPLE__)
  return ::renamex_np(one.c_str(), other.c_str(), RENAME_SWAP) == 0;
#else
  return false;
#endif
}

void remove_tree(const fs::path& path) {
  std::error_code ignored;
  fs::remove_all(path, ignored);
}

void copy_access(const fs::path& from, const fs::path& to) {
  struct stat status{};
  if (::lstat(from.c_str(), &status) != 0 || S_ISLNK(status.st_mode)) return;
  const Descriptor file(::open(to.c_str(), O_RDONLY | O_CLOEXEC));
  if (file) give_access(status, file.get());
}

void sync_folder(const fs::path& folder) {
  const Descriptor file(::open(folder.c_str(), O_RDONLY | O_CLOEXEC));
  if (file) ::fsync(file.get());
}

}  // namespace tensorferry::os

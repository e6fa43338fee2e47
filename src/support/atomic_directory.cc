#include "support/atomic_directory.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>

#include "support/errors.h"

namespace tensorferry {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail(const std::string& path, int code = errno) {
  throw FileError(
      fmt::format("cannot write '{}': {}", path, std::generic_category().message(code)));
}

/// Swaps two paths in one step.
int swap_paths(const std::string& one, const std::string& other) {
#ifdef __APPLE__
  return ::renamex_np(one.c_str(), other.c_str(), RENAME_SWAP);
#else
  return ::renameat2(AT_FDCWD, one.c_str(), AT_FDCWD, other.c_str(), RENAME_EXCHANGE);
#endif
}

}  // namespace

AtomicDirectory::AtomicDirectory(const std::string& path) {
  // A symbolic link is written through, not replaced.
  std::error_code error;
  const fs::path real = fs::weakly_canonical(fs::path(".") / path, error);
  if (error) fail(path, error.value());
  path_ = real.has_filename() ? real : real.parent_path();
  if (fs::exists(path_, error) && !fs::is_directory(path_, error)) fail(path, ENOTDIR);
  for (int attempt = 0;; ++attempt) {
    draft_ = fmt::format("{}.{}-{}.partial", path_, ::getpid(), attempt);
    if (::mkdir(draft_.c_str(), 0777) == 0) return;
    if (errno != EEXIST) fail(path);
  }
}

AtomicDirectory::~AtomicDirectory() {
  std::error_code ignored;
  if (!draft_.empty()) fs::remove_all(draft_, ignored);
}

void AtomicDirectory::commit() {
  if (std::rename(draft_.c_str(), path_.c_str()) == 0) return draft_.clear();
  if (errno != ENOTEMPTY && errno != EEXIST) fail(path_);
  // The old folder becomes the draft, which the destructor deletes.
  if (swap_paths(draft_, path_) == 0) return;
  if (errno != EINVAL && errno != ENOSYS && errno != ENOTSUP) fail(path_);
  throw FileError(fmt::format(
      "cannot replace '{}' in one step on this file system; delete it, or choose another name",
      path_));
}

}  // namespace tensorferry

#include "support/atomic_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <system_error>

#include "support/errors.h"
#include "support/files.h"

namespace tensorferry {
namespace {

namespace fs = std::filesystem;

constexpr size_t kGatheredBytes = size_t{64} << 10;
constexpr mode_t kPermissionBits = 0777;
constexpr mode_t kDefaultPermissions = 0666;

std::string link_to(int descriptor) { return fmt::format("/proc/self/fd/{}", descriptor); }

/// A file with no name in the folder of `path`, or -1 if the system cannot make or later name one.
int open_nameless([[maybe_unused]] const fs::path& path, [[maybe_unused]] mode_t permissions) {
#ifdef O_TMPFILE
  const fs::path folder = path.parent_path() / ".";
  const int descriptor = ::open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, permissions);
  if (descriptor < 0 || ::access(link_to(descriptor).c_str(), F_OK) == 0) return descriptor;
  ::close(descriptor);
#endif
  return -1;
}

bool give_name(int descriptor, const std::string& path) {
  const std::string link = link_to(descriptor);
  return ::linkat(AT_FDCWD, link.c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) == 0;
}

/// As far as this user may, and the file system can.
void copy_access(const struct stat& from, int descriptor) {
  if (::fchown(descriptor, from.st_uid, from.st_gid) != 0) {
    [[maybe_unused]] const int ignored = ::fchown(descriptor, -1, from.st_gid);
  }
  ::fchmod(descriptor, from.st_mode & kPermissionBits);
}

}  // namespace

template <typename Create>
void AtomicFile::name_draft(Create create) {
  for (int attempt = 0; draft_path_.empty(); ++attempt) {
    const fs::path name = fs::path(path_).replace_filename(
        fmt::format("tensorferry-{}-{}.partial", ::getpid(), attempt));
    if (create(name)) {
      draft_path_ = name;
    } else if (errno != EEXIST) {
      fail_to("write", path_);
    }
  }
}

AtomicFile::AtomicFile(std::string path) : path_(std::move(path)) {
  struct stat earlier{};
  const bool replaces = ::stat(path_.c_str(), &earlier) == 0;
  if (!replaces && errno != ENOENT) fail_to("write", path_);
  if (replaces && !S_ISREG(earlier.st_mode)) {
    throw FileError(fmt::format("cannot write '{}': not a regular file", path_));
  }
  if (replaces) {
    std::error_code error;
    const fs::path resolved = fs::canonical(path_, error);
    if (error) fail_to("write", path_, error.value());
    path_ = resolved;
  }
  const mode_t permissions = replaces ? earlier.st_mode & kPermissionBits : kDefaultPermissions;
  draft_ = open_nameless(path_, permissions);
  if (draft_ < 0) {
    name_draft([&](const std::string& name) {
      draft_ = ::open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, permissions);
      return draft_ >= 0;
    });
  }
  if (replaces) copy_access(earlier, draft_);
}

AtomicFile::~AtomicFile() {
  if (draft_ >= 0) ::close(draft_);
  if (!draft_path_.empty()) ::unlink(draft_path_.c_str());
}

void AtomicFile::write(std::string_view bytes) {
  if (unwritten_.size() + bytes.size() > kGatheredBytes) flush();
  if (bytes.size() > kGatheredBytes) return write_now(bytes);
  unwritten_ += bytes;
}

void AtomicFile::flush() {
  write_now(unwritten_);
  unwritten_.clear();
}

void AtomicFile::write_now(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(draft_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail_to("write", path_);
    if (written > 0) bytes.remove_prefix(written);
  }
}

void AtomicFile::commit() {
  flush();
  // A link cannot replace a file, so in that case the draft needs a name of its own for a moment.
  if (draft_path_.empty() && give_name(draft_, path_)) return;
  name_draft([&](const std::string& name) { return give_name(draft_, name); });
  if (::close(std::exchange(draft_, -1)) != 0) fail_to("write", path_);
  if (std::rename(draft_path_.c_str(), path_.c_str()) != 0) fail_to("write", path_);
  draft_path_.clear();
}

}  // namespace tensorferry

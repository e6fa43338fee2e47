#include "support/os/locked_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "support/os/failure.h"
#include "support/os/posix/descriptor.h"

namespace tensorferry::os {
namespace {

constexpr mode_t kDefaultPermissions = 0666;

std::string link_to(intptr_t descriptor) { return fmt::format("/proc/self/fd/{}", descriptor); }

int open_like(const std::filesystem::path& path, int flags, const std::filesystem::path& replaced) {
  struct stat earlier{};
  const bool replaces = ::lstat(replaced.c_str(), &earlier) == 0 && S_ISREG(earlier.st_mode);
  const mode_t permissions = replaces ? earlier.st_mode & kPermissionBits : kDefaultPermissions;
  const int descriptor = ::open(path.c_str(), flags | O_WRONLY | O_CLOEXEC, permissions);
  if (descriptor >= 0 && replaces) give_access(earlier, descriptor);
  return descriptor;
}

std::error_code lock([[maybe_unused]] intptr_t descriptor) {
#ifdef __EMSCRIPTEN__
  return std::make_error_code(std::errc::no_lock_available);  // Its flock grants them all.
#else
  return error_of(::flock(descriptor, LOCK_EX | LOCK_NB));
#endif
}

}  // namespace

std::error_code LockedFile::create(const std::filesystem::path& path,
                                   const std::filesystem::path& replaced) {
  handle_ = open_like(path, O_CREAT | O_EXCL, replaced);
  if (handle_ == kClosed) return last_error();
  const bool is_taken = lock(handle_) == std::errc::operation_would_block;
  struct stat status{};
  const bool is_gone = ::fstat(handle_, &status) == 0 && status.st_nlink == 0;
  if (!is_taken && !is_gone) return {};
  close();
  return std::make_error_code(std::errc::file_exists);
}

bool LockedFile::create_nameless([[maybe_unused]] const std::filesystem::path& folder,
                                 [[maybe_unused]] const std::filesystem::path& replaced) {
#ifdef __linux__
  handle_ = open_like(folder, O_TMPFILE, replaced);
  if (handle_ != kClosed && ::access(link_to(handle_).c_str(), F_OK) == 0) {
    // For the moment in which it has a name. Where there are no locks, nobody takes it over.
    [[maybe_unused]] const std::error_code unlocked = lock(handle_);
    return true;
  }
  close();
#endif
  return false;
}

bool LockedFile::take_over(const std::filesystem::path& path) {
  // NFS locks only what is open for writing.
  constexpr int kFlags = O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC;
  handle_ = ::open(path.c_str(), kFlags, S_IRUSR | S_IWUSR);
  return handle_ != kClosed && !lock(handle_);
}

void LockedFile::close() {
  if (handle_ != kClosed) ::close(std::exchange(handle_, kClosed));
}

void LockedFile::reserve([[maybe_unused]] int64_t offset, [[maybe_unused]] int64_t count) {
#ifdef __linux__
  ::fallocate(handle_, FALLOC_FL_KEEP_SIZE, offset, count);
#endif
}

std::error_code LockedFile::write(std::string_view bytes) {
  constexpr size_t kMostAtOnce = size_t{1} << 30;  // macOS rejects over 2 GB.
  while (!bytes.empty()) {
    const ssize_t written = ::write(handle_, bytes.data(), std::min(bytes.size(), kMostAtOnce));
    if (written < 0 && errno != EINTR) return last_error();
    if (written > 0) bytes.remove_prefix(written);
  }
  return {};
}

std::error_code LockedFile::truncate(int64_t size) { return error_of(::ftruncate(handle_, size)); }

std::error_code LockedFile::flush(bool to_disk) {
  if (to_disk && ::fsync(handle_) != 0 && errno != EINVAL) return last_error();
  // NFS reports a full disk on closing, but closing the file itself would give up its lock.
  return error_of(::close(::dup(handle_)));
}

std::error_code LockedFile::link(const std::filesystem::path& path) {
  const std::string link = link_to(handle_);
  return error_of(::linkat(AT_FDCWD, link.c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW));
}

}  // namespace tensorferry::os

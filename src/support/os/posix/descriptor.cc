#include "support/os/posix/descriptor.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <utility>

#include "support/os/failure.h"

namespace tensorferry::os {
namespace {

FileVersion version_in(const struct stat& status) {
#ifdef __APPLE__
  const timespec written = status.st_mtimespec;
#else
  const timespec written = status.st_mtim;
#endif
  return {{status.st_dev, status.st_ino}, status.st_size, {written.tv_sec, written.tv_nsec}};
}

}  // namespace

Descriptor::~Descriptor() {
  if (number_ >= 0) ::close(number_);
}

// Without O_NONBLOCK, opening a pipe would wait for a writer.
InputFile::InputFile(const std::filesystem::path& path)
    : descriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  struct stat status{};
  if (!descriptor || ::fstat(descriptor.get(), &status) != 0) fail_to("read", path, last_error());
  if (!S_ISREG(status.st_mode)) reject_irregular_file("read", path);
  if (!std::in_range<ptrdiff_t>(status.st_size)) fail_to("read", path, std::errc::file_too_large);
  version = version_in(status);
}

std::optional<FileVersion> version_of(const std::filesystem::path& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) return std::nullopt;
  return version_in(status);
}

std::error_code last_error() { return {errno, std::generic_category()}; }

std::error_code error_of(int result) { return result == 0 ? std::error_code() : last_error(); }

void give_access(const struct stat& from, int descriptor) {
  if (::fchown(descriptor, from.st_uid, from.st_gid) != 0) {
    [[maybe_unused]] const int ignored = ::fchown(descriptor, -1, from.st_gid);
  }
  ::fchmod(descriptor, from.st_mode & (kPermissionBits | (S_ISDIR(from.st_mode) ? S_ISGID : 0)));
}

}  // namespace tensorferry::os

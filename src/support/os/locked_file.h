#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>
#include <system_error>

namespace tensorferry::os {

/// A file that is open for writing. Where the file system has locks, it holds one until it is
/// closed or the process ends. The ways to open it need it to be closed.
class LockedFile {
 public:
  LockedFile() = default;
  ~LockedFile() { close(); }
  LockedFile(const LockedFile&) = delete;
  LockedFile& operator=(const LockedFile&) = delete;

  /// Makes a file with the permissions of `replaced`, if that is a regular file. The error is
  /// `file_exists` also if another process locked or removed the new file first.
  std::error_code create(const std::filesystem::path& path,
                         const std::filesystem::path& replaced = {});
  /// The same with no name. False if the system cannot make such a file, or name it later.
  bool create_nameless(const std::filesystem::path& folder, const std::filesystem::path& replaced);
  /// Opens or makes a file that is no link. True only if it is certain that nobody else locks it.
  bool take_over(const std::filesystem::path& path);
  void close();

  /// A hint that these bytes will be written. truncate() gives back those that were not.
  void reserve(int64_t offset, int64_t count);
  std::error_code write(std::string_view bytes);
  std::error_code truncate(int64_t size);
  /// Reports what failed in the background, and if `to_disk`, waits until all is stored.
  std::error_code flush(bool to_disk);
  /// Names a nameless file. It replaces no other.
  std::error_code link(const std::filesystem::path& path);

 private:
  static constexpr intptr_t kClosed = -1;

  intptr_t handle_ = kClosed;
};

}  // namespace tensorferry::os

#pragma once

#include <sys/stat.h>

#include <filesystem>
#include <system_error>

#include "support/os/memory.h"

namespace tensorferry::os {

constexpr mode_t kPermissionBits = 0777;

/// Closes what it is given, unless that is the -1 of a failure.
class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  ~Descriptor();
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  explicit operator bool() const { return number_ >= 0; }
  [[nodiscard]] int get() const { return number_; }

 private:
  int number_;
};

/// A regular file that is open for reading, and fits into the address space. Throws FileError.
struct InputFile {
  explicit InputFile(const std::filesystem::path& path);

  Descriptor descriptor;
  FileVersion version;
};

/// The error of a call that gave `result`, which is 0 for success.
std::error_code error_of(int result);

/// Sets the owner and the permissions, as far as this user may, and the file system can.
void give_access(const struct stat& from, int descriptor);

}  // namespace tensorferry::os

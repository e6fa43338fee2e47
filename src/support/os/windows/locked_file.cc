#include "support/os/locked_file.h"

#include <algorithm>
#include <utility>

#include "support/os/failure.h"
#include "support/os/windows/handle.h"

namespace tensorferry::os {
namespace {

HANDLE as_handle(intptr_t handle) { return reinterpret_cast<HANDLE>(handle); }

/// The lock is that no second writer is let in. The file can still be renamed and removed.
intptr_t open_locked(const std::filesystem::path& path, DWORD disposition,
                     std::vector<char> access_list = {}) {
  SECURITY_ATTRIBUTES security{sizeof security, access_list.empty() ? nullptr : access_list.data()};
  return reinterpret_cast<intptr_t>(
      CreateFileW(path.c_str(), GENERIC_WRITE, FILE_SHARE_READ | FILE_SHARE_DELETE, &security,
                  disposition, FILE_FLAG_OPEN_REPARSE_POINT, nullptr));
}

}  // namespace

std::error_code LockedFile::create(const std::filesystem::path& path,
                                   const std::filesystem::path& replaced) {
  std::error_code absent;
  const bool replaces = std::filesystem::is_regular_file(replaced, absent);
  handle_ =
      open_locked(path, CREATE_NEW, replaces ? access_list_of(replaced) : std::vector<char>());
  return error_of(handle_ != kClosed);
}

bool LockedFile::create_nameless(const std::filesystem::path& /*folder*/,
                                 const std::filesystem::path& /*replaced*/) {
  return false;
}

bool LockedFile::take_over(const std::filesystem::path& path) {
  handle_ = open_locked(path, OPEN_ALWAYS);
  return handle_ != kClosed;
}

void LockedFile::close() {
  if (handle_ != kClosed) CloseHandle(as_handle(std::exchange(handle_, kClosed)));
}

void LockedFile::reserve(int64_t /*offset*/, int64_t /*count*/) {}

std::error_code LockedFile::write(std::string_view bytes) {
  constexpr size_t kMostAtOnce = size_t{16} << 20;  // Network drives fail on much more.
  for (DWORD written = 0; !bytes.empty(); bytes.remove_prefix(written)) {
    const DWORD count = std::min(bytes.size(), kMostAtOnce);
    if (!WriteFile(as_handle(handle_), bytes.data(), count, &written, nullptr)) return last_error();
  }
  return {};
}

std::error_code LockedFile::truncate(int64_t size) {
  FILE_END_OF_FILE_INFO end{};
  end.EndOfFile.QuadPart = size;
  return error_of(
      SetFileInformationByHandle(as_handle(handle_), FileEndOfFileInfo, &end, sizeof end));
}

std::error_code LockedFile::flush(bool to_disk) {
  return error_of(!to_disk || FlushFileBuffers(as_handle(handle_)));
}

std::error_code LockedFile::link(const std::filesystem::path& /*path*/) {
  return std::make_error_code(std::errc::not_supported);
}

}  // namespace tensorferry::os

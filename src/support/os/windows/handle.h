#pragma once

#include <windows.h>

#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

namespace tensorferry::os {

constexpr DWORD kShareAll = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;

/// Closes what it is given, unless that stands for a failure.
class Handle {
 public:
  explicit Handle(HANDLE handle) : handle_(handle) {}
  ~Handle();
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;

  explicit operator bool() const { return handle_ != nullptr && handle_ != INVALID_HANDLE_VALUE; }
  [[nodiscard]] HANDLE get() const { return handle_; }

 private:
  HANDLE handle_;
};

/// Opens a file or a folder that exists, and stands in nobody's way.
Handle open_existing(const std::filesystem::path& path, DWORD access, DWORD flags = 0);

/// The error of a call that gave `result`, which is false for a failure.
std::error_code error_of(BOOL result);

/// The security descriptor with the file's access list; empty if it cannot be read.
std::vector<char> access_list_of(const std::filesystem::path& path);

std::string to_utf8(std::wstring_view text);
std::wstring to_utf16(std::string_view text);

/// Calls a function that fills a buffer and gives its length, or else the size that it needs.
/// Empty on failure.
template <typename Fill>
std::wstring filled_by(Fill fill) {
  for (std::wstring text(MAX_PATH, L'\0');; text.resize(2 * text.size())) {
    const DWORD length = fill(text.data(), static_cast<DWORD>(text.size()));
    if (length < text.size()) return text.substr(0, length);
  }
}

}  // namespace tensorferry::os

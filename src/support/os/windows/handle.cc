#include "support/os/windows/handle.h"

#include "support/os/failure.h"

namespace tensorferry::os {

Handle::~Handle() {
  if (*this) CloseHandle(handle_);
}

Handle open_existing(const std::filesystem::path& path, DWORD access, DWORD flags) {
  return Handle(CreateFileW(path.c_str(), access, kShareAll, nullptr, OPEN_EXISTING,
                            flags | FILE_FLAG_BACKUP_SEMANTICS, nullptr));
}

std::error_code last_error() {
  const std::error_code error(static_cast<int>(GetLastError()), std::system_category());
  // Windows words its own codes in the user's language and code page.
  const std::error_condition plain = error.default_error_condition();
  return {plain.value(), plain.category()};
}

std::error_code error_of(BOOL result) { return result ? std::error_code() : last_error(); }

std::vector<char> access_list_of(const std::filesystem::path& path) {
  DWORD size = 0;
  GetFileSecurityW(path.c_str(), DACL_SECURITY_INFORMATION, nullptr, 0, &size);
  std::vector<char> list(size);
  if (!GetFileSecurityW(path.c_str(), DACL_SECURITY_INFORMATION, list.data(), size, &size)) {
    list.clear();
  }
  return list;
}

std::string to_utf8(std::wstring_view text) {
  constexpr size_t kMostBytesPerUnit = 3;
  std::string bytes(kMostBytesPerUnit * text.size(), '\0');
  bytes.resize(WideCharToMultiByte(CP_UTF8, 0, text.data(), text.size(), bytes.data(), bytes.size(),
                                   nullptr, nullptr));
  return bytes;
}

std::wstring to_utf16(std::string_view text) {
  std::wstring units(text.size(), L'\0');
  units.resize(
      MultiByteToWideChar(CP_UTF8, 0, text.data(), text.size(), units.data(), units.size()));
  return units;
}

}  // namespace tensorferry::os

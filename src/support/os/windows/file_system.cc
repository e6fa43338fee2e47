#include "support/os/file_system.h"

#include <windows.h>
#include <winioctl.h>

#include <array>

#include "support/os/failure.h"
#include "support/os/windows/handle.h"

namespace tensorferry::os {
namespace {

namespace fs = std::filesystem;

/// What FSCTL_GET_REPARSE_POINT gives for a link. Only the driver kit declares it.
struct ReparseData {
  ULONG tag;
  USHORT size, reserved;
  USHORT target_offset, target_size, label_offset, label_size;  // In bytes.
  std::array<wchar_t, MAXIMUM_REPARSE_DATA_BUFFER_SIZE / sizeof(wchar_t)> names;
};

/// Takes \\?\ or \??\ from before a drive or a server, as std::filesystem does not know them.
fs::path without_prefix(std::wstring_view path) {
  if (!path.starts_with(LR"(\\?\)") && !path.starts_with(LR"(\??\)")) return path;
  const std::wstring_view rest = path.substr(4);
  if (rest.starts_with(LR"(UNC\)")) return LR"(\\)" + std::wstring(rest.substr(4));
  return rest.find(L':') == 1 ? rest : path;
}

}  // namespace

// A file that waits in the cloud has a reparse point too, but one that names no other.
bool is_link(const fs::path& path) {
  const Handle file = open_existing(path, FILE_READ_ATTRIBUTES, FILE_FLAG_OPEN_REPARSE_POINT);
  FILE_ATTRIBUTE_TAG_INFO facts{};
  return file &&
         GetFileInformationByHandleEx(file.get(), FileAttributeTagInfo, &facts, sizeof facts) &&
         (facts.FileAttributes & FILE_ATTRIBUTE_REPARSE_POINT) != 0 &&
         IsReparseTagNameSurrogate(facts.ReparseTag);
}

std::optional<fs::path> link_target(const fs::path& path) {
  const Handle file = open_existing(path, FILE_READ_ATTRIBUTES, FILE_FLAG_OPEN_REPARSE_POINT);
  ReparseData data{};
  DWORD size = 0;
  if (!file ||
      !DeviceIoControl(file.get(), FSCTL_GET_REPARSE_POINT, nullptr, 0, &data, sizeof data, &size,
                       nullptr) ||
      (data.tag != IO_REPARSE_TAG_SYMLINK && data.tag != IO_REPARSE_TAG_MOUNT_POINT)) {
    return std::nullopt;
  }
  const size_t flags_size = data.tag == IO_REPARSE_TAG_SYMLINK ? sizeof(ULONG) : 0;
  const std::wstring_view names(data.names.data(), data.names.size());
  return without_prefix(names.substr((flags_size + data.target_offset) / sizeof(wchar_t),
                                     data.target_size / sizeof(wchar_t)));
}

// Windows takes ".." away before it follows any link, and so does `absolute`.
fs::path real_path(const fs::path& path, std::error_code& error) {
  const fs::path whole = fs::absolute(path.empty() ? "." : path, error);
  for (fs::path start = whole; !error; start = start.parent_path()) {
    if (const Handle file = open_existing(start, 0)) {
      const fs::path real = without_prefix(filled_by([&](wchar_t* text, DWORD size) {
        return GetFinalPathNameByHandleW(file.get(), text, size, VOLUME_NAME_DOS);
      }));
      if (real.empty()) error = last_error();
      return start == whole ? real : (real / whole.lexically_relative(start)).lexically_normal();
    }
    const DWORD code = GetLastError();
    // A name that no file can have, such as one with a question mark, is just absent.
    const bool is_absent =
        code == ERROR_FILE_NOT_FOUND || code == ERROR_PATH_NOT_FOUND || code == ERROR_INVALID_NAME;
    if (!is_absent || !start.has_relative_path()) error = last_error();
  }
  return {};
}

bool may_be_own(const fs::path& /*path*/) { return true; }

// It inherits the access list of its parent, which for the temporary folder is private.
std::error_code make_private_folder(const fs::path& path) {
  return error_of(CreateDirectoryW(path.c_str(), nullptr));
}

std::error_code rename(const fs::path& from, const fs::path& to) {
  return error_of(
      MoveFileExW(from.c_str(), to.c_str(), MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH));
}

bool swap_paths(const fs::path& /*one*/, const fs::path& /*other*/) { return false; }

void remove_tree(const fs::path& path) {
  std::error_code ignored;
  if (!is_link(path)) {
    for (fs::directory_iterator entry(path, ignored), end; entry != end; entry.increment(ignored)) {
      remove_tree(entry->path());
    }
  }
  if (!DeleteFileW(path.c_str())) RemoveDirectoryW(path.c_str());
}

void copy_access(const fs::path& from, const fs::path& to) {
  std::vector<char> list = access_list_of(from);
  if (!list.empty() && !is_link(from))
    SetFileSecurityW(to.c_str(), DACL_SECURITY_INFORMATION, list.data());
}

// `rename` writes through.
void sync_folder(const fs::path& /*folder*/) {}

}  // namespace tensorferry::os

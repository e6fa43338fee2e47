#pragma once

#include <filesystem>
#include <string_view>
#include <system_error>

namespace tensorferry::os {

/// Why this thread's last call to the system failed.
std::error_code last_error();

/// Throws a FileError that tells what the `error` means for this action on the path.
[[noreturn]] void fail_to(std::string_view action, const std::filesystem::path& path,
                          std::error_code error);
[[noreturn]] void fail_to(std::string_view action, const std::filesystem::path& path,
                          std::errc error);
[[noreturn]] void reject_irregular_file(std::string_view action, const std::filesystem::path& path);

}  // namespace tensorferry::os

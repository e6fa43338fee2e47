#pragma once

#include <cerrno>
#include <string>
#include <string_view>

#include "support/bytes.h"

namespace tensorferry {

/// Maps a whole file read-only. Throws FileError.
Bytes map_file(const std::string& path);

/// Throws a FileError that tells what the system's error `code` means for this action on the path.
[[noreturn]] void fail_to(std::string_view action, const std::string& path, int code = errno);

}  // namespace tensorferry

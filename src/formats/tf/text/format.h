#pragma once

#include <string>
#include <string_view>

#include "formats/tf/file_kind.h"
#include "support/bytes.h"

namespace tensorferry::tf {

/// Rewrites a text file as the binary one, so that a single parser serves both. Fields that we do
/// not read are dropped. Throws a FileError that names `path` and the line.
Bytes text_to_wire(const std::string& path, std::string_view text, FileKind kind);

}  // namespace tensorferry::tf

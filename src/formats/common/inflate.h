#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace tensorferry {

/// What a compressed stream is wrapped in: nothing in a zip archive, and zlib's header in HDF5.
enum class Framing { kNone, kZlib };

/// No value if the stream is corrupt, or holds more than `most` bytes.
std::optional<std::string> inflate(std::string_view stream, Framing framing, size_t most);

}  // namespace tensorferry

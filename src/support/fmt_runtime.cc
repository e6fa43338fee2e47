// Compiles the one function of fmt that its headers leave to a shared library, so that nothing we
// ship needs that library. Making fmt header-only everywhere would slow down every other file.
#define FMT_HEADER_ONLY
#include <fmt/format.h>

namespace tensorferry {

using FormatFunction = std::string (*)(fmt::string_view, fmt::format_args);
[[gnu::used]] constexpr FormatFunction kKeptFormatFunction = &fmt::vformat;

}  // namespace tensorferry

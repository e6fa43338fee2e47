#include "cli/terminal.h"

#include <fmt/core.h>

#include <array>
#include <bit>

#include "support/os/program.h"
#include "support/text.h"

namespace tensorferry::cli {
namespace {

// The length in bytes of the first character, or 0 if it is a control character or malformed.
size_t printable_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  const size_t length = std::countl_one(lead);
  if (length == 0) return lead >= 0x20 && lead != 0x7f ? 1 : 0;
  if (length == 1 || length > 4 || length > text.size()) return 0;

  char32_t code = lead & (0x7fU >> length);
  for (const char byte : text.substr(1, length - 1)) {
    if ((byte & 0xc0) != 0x80) return 0;
    code = code << 6 | (byte & 0x3f);
  }
  // Below these lie overlong spellings and, for two bytes, the C1 controls.
  constexpr std::array<char32_t, 3> kLeast = {0xa0, 0x800, 0x10000};
  const bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
  return code >= kLeast[length - 2] && code <= 0x10ffff && !is_surrogate ? length : 0;
}

}  // namespace

std::string printable(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    if (const size_t length = printable_length(text)) {
      shown += text.substr(0, length);
      text.remove_prefix(length);
    } else {
      shown += fmt::format("\\x{:02x}", static_cast<unsigned char>(text.front()));
      text.remove_prefix(1);
    }
  }
  return shown;
}

std::string printable_lines(std::string_view text) {
  return join_shown(split(text, '\n'), printable, "\n");
}

bool is_terminal(std::FILE* stream) {
  return os::enable_escapes(stream) && os::environment("TERM") != "dumb";
}

Style::Style(std::FILE* stream)
    : coloured_(is_terminal(stream) && os::environment("NO_COLOR").empty()) {}

std::string Style::paint(std::string_view code, std::string_view text) const {
  return coloured_ ? fmt::format("\x1b[{}m{}\x1b[0m", code, text) : std::string(text);
}

}  // namespace tensorferry::cli

#pragma once

#include <cstdio>
#include <string>
#include <string_view>

namespace tensorferry::cli {

/// Spells control characters and bytes that are not UTF-8 as \xNN, since names come from files
/// that anyone may have written, and a terminal obeys what it is sent.
std::string printable(std::string_view text);

/// As `printable`, but keeps line breaks.
std::string printable_lines(std::string_view text);

/// Whether the stream is a terminal that obeys escape sequences.
bool is_terminal(std::FILE* stream);

/// Colours text, if the stream is a terminal and the user has not set NO_COLOR.
class Style {
 public:
  explicit Style(std::FILE* stream);

  [[nodiscard]] std::string heading(std::string_view text) const { return paint("1", text); }
  [[nodiscard]] std::string success(std::string_view text) const { return paint("1;32", text); }
  [[nodiscard]] std::string warning(std::string_view text) const { return paint("1;33", text); }
  [[nodiscard]] std::string failure(std::string_view text) const { return paint("1;31", text); }

 private:
  [[nodiscard]] std::string paint(std::string_view code, std::string_view text) const;

  bool coloured_;
};

}  // namespace tensorferry::cli

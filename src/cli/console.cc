#include "cli/console.h"

#include <fmt/core.h>

#include <cerrno>
#include <cstdio>
#include <cstring>

namespace tensorferry::cli {

void print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() ||
      std::fflush(stdout) == EOF) {
    throw FileError(fmt::format("cannot write to standard output: {}", std::strerror(errno)));
  }
}

void print_error(const std::string& lines) {
  std::fputs(fmt::format("{} {}", Style(stderr).failure("error:"), lines).c_str(), stderr);
}

void print_verdict(const Verdict& verdict, const Arguments& arguments) {
  const Style style(stdout);
  if (!arguments.json && (!verdict.ok || !arguments.quiet)) {
    print(fmt::format("{}\n{} {}\n", printable_lines(verdict.table),
                      verdict.ok ? style.success("ok:") : style.failure("mismatch:"),
                      printable(verdict.conclusion)));
  }
  for (const std::string& warning : verdict.warnings) {
    std::fputs(
        fmt::format("{} {}\n", Style(stderr).warning("warning:"), printable(warning)).c_str(),
        stderr);
  }
}

}  // namespace tensorferry::cli

#include "cli/error_report.h"

#include <fmt/core.h>

#include <new>

#include "cli/report_text.h"
#include "support/text.h"

namespace tensorferry::cli {

ErrorReport report_of(const std::exception& error) {
  if (const auto* refusal = dynamic_cast<const ConversionError*>(&error)) {
    return {kFailed, obstacles_text(refusal->obstacles()), refusal->obstacles()};
  }
  if (dynamic_cast<const UsageError*>(&error) || dynamic_cast<const FileError*>(&error)) {
    return {kBadUsage, printable_lines(error.what()) + "\n"};
  }
  if (dynamic_cast<const std::bad_alloc*>(&error)) return {kFailed, "out of memory\n"};
  return {kFailed, fmt::format("internal error: {}\nThis is a bug in tensorferry {}; please report "
                               "it, with the model if you can.\n",
                               printable_lines(error.what()), version())};
}

Json error_json(const ErrorReport& report) {
  return {{"error", trim(report.message)},
          {"obstacles", report_json({.obstacles = report.obstacles}).at("obstacles")}};
}

}  // namespace tensorferry::cli
